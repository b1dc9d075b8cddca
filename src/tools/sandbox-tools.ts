import { bash } from './bash.js'
import { editFile } from './edit-file.js'
import { glob } from './glob.js'
import { grep } from './grep.js'
import { readFile } from './read-file.js'
import { writeFile } from './write-file.js'

/** The built-in tools that work in the sandbox, by the names that the model sees. */
export const sandboxTools = {
  bash,
  read_file: readFile,
  write_file: writeFile,
  edit_file: editFile,
  glob,
  grep,
}
