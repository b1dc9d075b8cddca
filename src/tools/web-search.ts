import * as z from 'zod'
import { defineTool } from './define-tool.js'

export const webSearch = defineTool({
  description: 'Search the web. Gives titles, URLs and snippets; read a page with web_fetch.',
  input: z.object({ query: z.string().min(1).max(2000) }),
  replay: 'safe',
  execute: async ({ query }, context) => (await import('./web/search.js')).search(query, context),
})
