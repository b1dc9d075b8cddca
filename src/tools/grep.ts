import * as z from 'zod'
import { defineTool } from './define-tool.js'
import { search } from './files/ripgrep.js'

const FORMAT =
  '--line-number --with-filename --no-heading --no-context-separator --crlf --max-columns-preview'.split(' ')

/** ripgrep searches many files at once, so their order is by chance. */
function byFile(records: string[]): string[] {
  const fileOf = (record: string) => record.slice(0, record.indexOf('\0'))
  return records
    .sort((a, b) => Number(fileOf(a) > fileOf(b)) - Number(fileOf(a) < fileOf(b)))
    .map((record) =>
      record
        .replace(/\0(\d+)([:-])/, '$2$1$2')
        .replace('\0', ': ')
        .replace(/\r$/, ''),
    )
}

export const grep = defineTool({
  description:
    'Search files for a regular expression (ripgrep syntax). Gives path:line:text for each matching line. Files that .gitignore covers are left out, unless path names them.',
  input: z.object({
    pattern: z.string().min(1).max(20_000),
    path: z.string().optional().describe('The file or folder to search; by default the workspace'),
    glob: z.string().max(1000).optional().describe('Only files that match, such as *.{js,ts}'),
    ignore_case: z.boolean().optional(),
    context: z.int().min(0).max(1000).optional().describe('Lines to show around each match'),
  }),
  replay: 'safe',
  sandbox: true,
  async execute({ pattern, path, glob, ignore_case, context = 0 }, toolContext) {
    const columns = Math.min(500, Math.floor(toolContext.outputLimit.bytes / 8))
    const args = [...FORMAT, `--max-columns=${columns}`, `--context=${context}`, `--regexp=${pattern}`]
    if (ignore_case) args.push('--ignore-case')
    const { records, notice } = await search(
      { args, path: path || '.', glob: glob || undefined, separator: '\n' },
      toolContext,
    )
    return [...byFile(records), ...notice].join('\n') || 'No matches.'
  },
})
