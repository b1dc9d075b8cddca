import { bash } from './bash.js'
import { editFile } from './edit-file.js'
import { glob } from './glob.js'
import { grep } from './grep.js'
import { readFile } from './read-file.js'
import { recall } from './recall.js'
import { todo } from './todo.js'
import { webFetch } from './web-fetch.js'
import { webSearch } from './web-search.js'
import { writeFile } from './write-file.js'

/** The tools that every agent has by default. Spread one to change it: `{ ...builtins.bash, approval: true }`. */
export const builtins = {
  bash,
  read_file: readFile,
  write_file: writeFile,
  edit_file: editFile,
  glob,
  grep,
  web_fetch: webFetch,
  web_search: webSearch,
  todo,
  recall,
}
