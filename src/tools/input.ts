import * as z from 'zod'
import type { ToolCall } from '../conversation/messages.js'
import type { Tool } from './define-tool.js'

export const noSuchTool = (tools: ReadonlyMap<string, Tool>, name: string): Error =>
  new Error(`There is no tool named ${name}. The tools are: ${[...tools.keys()].join(', ') || 'none'}.`)

/** A call's arguments as its tool wants them. It throws an error that tells the model what to change. */
export async function parseInput(tool: Tool, call: ToolCall): Promise<unknown> {
  const { data, error } = await tool.input.safeParseAsync(JSON.parse(call.arguments))
  if (error)
    throw new Error(
      `Invalid arguments for ${call.name}, so it did not run. Correct them and call it again:\n${z.prettifyError(error)}`,
    )
  return data
}
