import * as z from 'zod'
import { defineTool } from './define-tool.js'

/** Keeps the agent's to-do list, whose open items return after each compaction. */
export const todo = defineTool({
  description:
    'Keep a todo list for work of several steps. Each call replaces the whole list. Open items stay with you when earlier messages are summarized.',
  input: z.object({
    todos: z
      .array(
        z.object({
          content: z.string().min(1).max(1000),
          status: z.enum(['pending', 'in_progress', 'completed']),
        }),
      )
      .max(100),
  }),
  replay: 'safe',
  execute: ({ todos }, { log }) => {
    log.setTodos(todos)
    const open = todos.filter(({ status }) => status !== 'completed').length
    return `Saved. ${open} of ${todos.length} items are open.`
  },
})
