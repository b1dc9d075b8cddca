import { defineAgent, defineTool } from 'turnwise'
import * as z from 'zod'

export default defineAgent({
  model: { id: 'scripted', baseURL: 'http://127.0.0.1/unused', contextWindow: 200_000 },
  builtins: false,
  compaction: { maxTokens: 6000, background: { atTokens: 3000 } },
  tools: {
    look: defineTool({
      description: 'Look',
      input: z.looseObject({}),
      execute: ({ echo }) => echo ?? 'seen',
    }),
    deploy: defineTool({
      description: 'Deploy',
      input: z.looseObject({}),
      approval: true,
      execute: () => 'deployed',
    }),
  },
})
