import * as z from 'zod'
import { defineTool } from './define-tool.js'
import { search } from './files/ripgrep.js'

export const glob = defineTool({
  description:
    'List the files that match a glob, such as src/**/*.ts. One with no slash matches names at any depth. Files that .gitignore covers are left out, unless path names their folder.',
  input: z.object({
    pattern: z.string().min(1).max(1000),
    path: z.string().optional().describe('The folder to search; by default the workspace'),
  }),
  replay: 'safe',
  sandbox: true,
  async execute({ pattern, path }, context) {
    const { records, notice } = await search(
      { args: ['--files'], path: path || '.', glob: pattern, separator: '\0' },
      context,
    )
    return [...records.sort(), ...notice].join('\n') || 'No files match.'
  },
})
