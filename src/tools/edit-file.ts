import * as z from 'zod'
import { defineTool } from './define-tool.js'
import { readForChange, writeSeen } from './files/read-tracking.js'
import { replaceText } from './files/replace.js'
import { encode, encodeLike } from './files/text-encoding.js'

export const editFile = defineTool({
  description:
    'Replace exact text in a file that you have read. old_string must match one place, unless replace_all is set. Leave out the line numbers that read_file adds.',
  input: z.object({
    path: z.string().min(1).describe('Relative to the workspace'),
    old_string: z
      .string()
      .min(1, 'old_string is empty. Give the text to replace, or use write_file for a new file.'),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  sandbox: true,
  async execute({ path, ...edit }, context) {
    const old = await readForChange(path, context)
    if (!encode(old.text, old.encoding).equals(old.bytes) || !edit.old_string.isWellFormed())
      throw new Error(`The edit would damage a character in ${path}. Nothing was changed. Use bash instead.`)
    const { text, count } = replaceText(old.text, edit, path)
    await writeSeen(path, encodeLike(old, text, path), context)
    return `Replaced ${count === 1 ? '1 place' : `${count} places`} in ${path}.`
  },
})
