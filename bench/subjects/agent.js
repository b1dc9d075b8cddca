import { defineAgent, defineTool } from 'turnwise'
import * as z from 'zod'
import { INSTRUCTIONS, STEP_LIMIT, toolsFor, WINDOW } from './setup.js'

/** The agent of every turnwise workload. */
export function benchAgent({ url, shape, tools = toolsFor(shape) }, options) {
  const define = ({ description, run }) =>
    defineTool({ description, input: z.object({ tag: z.string() }), execute: run })
  return defineAgent({
    model: { id: 'mock', baseURL: url, apiKey: 'none', api: shape.api, contextWindow: WINDOW },
    instructions: INSTRUCTIONS,
    builtins: false,
    tools: Object.fromEntries(tools.map((tool) => [tool.name, define(tool)])),
    limits: { steps: STEP_LIMIT },
    ...options,
  })
}

/** Sends a message, and throws unless its turn completes. */
export async function complete(session, input) {
  const { status, error } = await session.send(input)
  if (status !== 'completed') throw new Error(`A turn ended as ${status}: ${error?.message}`)
}
