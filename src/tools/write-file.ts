import * as z from 'zod'
import { defineTool } from './define-tool.js'
import { readForChange, writeSeen } from './files/read-tracking.js'
import { BOM, encodeLike, lineEndOf } from './files/text-encoding.js'

/** New content with the BOM and line ends of the old. Where the old has both kinds, each line keeps its own. */
function inStyleOf(old: string, content: string): string {
  const usual = lineEndOf(old)
  const bom = old.startsWith(BOM) && !content.startsWith(BOM) ? BOM : ''
  if (!usual || !(old.includes('\r') || content.includes('\r'))) return bom + content
  const lines = (text: string) => text.split(/(?<=\n)/)
  const bare = (line: string) => line.replace(/\r?\n$/, '')
  const oldEnds = new Map<string, string[]>()
  for (const line of lines(old.replace(BOM, '')).reverse()) {
    const ends = oldEnds.get(bare(line)) ?? []
    if (line.endsWith('\n')) ends.push(line.slice(bare(line).length))
    oldEnds.set(bare(line), ends)
  }
  const restyled = lines(content).map((line) =>
    line.endsWith('\n') ? bare(line) + (oldEnds.get(bare(line))?.pop() ?? usual) : line,
  )
  return bom + restyled.join('')
}

export const writeFile = defineTool({
  description:
    'Make a file and any missing folders, or replace a file that you have read. To change a part of a file, use edit_file.',
  input: z.object({ path: z.string().min(1).describe('Relative to the workspace'), content: z.string() }),
  sandbox: true,
  async execute({ path, content }, context) {
    const old = await readForChange(path, context).catch((error) => {
      if (error.code !== 'ENOENT')
        throw new Error(String(error.message).replace(/^Cannot read/, 'Cannot write'))
    })
    const bytes = old ? encodeLike(old, inStyleOf(old.text, content), path) : Buffer.from(content)
    await writeSeen(path, bytes, context)
    return `${old ? 'Replaced' : 'Created'} ${path} (${bytes.length} bytes).`
  },
})
