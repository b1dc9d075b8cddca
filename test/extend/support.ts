import { mkdirSync, realpathSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { tempFolder } from '../support/agent.ts'

/** A temporary folder with these files in it. */
export function folderWith(files = {}, folder = realpathSync(tempFolder())) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content)
  }
  return folder
}

export const systemOf = (request) => request.messages[0].content

export const toolNames = (request) => (request.tools ?? []).map((tool) => tool.function.name)

/** The tool results that the model's latest request holds. */
export const resultsSeenBy = (model) =>
  model.turnRequests
    .at(-1)
    .messages.filter(({ role }) => role === 'tool')
    .map(({ content }) => content)

/** The messages of the process's warnings, from now until the test ends. */
export function warnings() {
  const messages = []
  const keep = ({ message }) => messages.push(message)
  process.on('warning', keep)
  onTestFinished(() => void process.off('warning', keep))
  return messages
}

export const toolFile = (expression, imports = '') => `import { defineTool } from 'turnwise'
import * as z from 'zod'
${imports}
export default defineTool({ description: 'A tool', input: z.object({ n: z.number() }), execute: ({ n }) => ${expression} })
`

export const skillFile = (name, body = 'Do it well.') =>
  `---\nname: ${name}\ndescription: About ${name}.\n---\n\n${body}\n`

/** The ways in which editors save a text. */
export const SAVED_AS = [
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['a BOM', (text) => `\ufeff${text}`],
  ['no final newline', (text) => text.trimEnd()],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
]
