import type { ModelRequest, ToolDescriptor } from '../models/model.js'
import type { Sandbox } from '../sandbox/sandbox.js'
import type { Tool } from '../tools/define-tool.js'
import { describeTool, jsonSchemaOf } from '../tools/descriptor.js'
import type { Agent } from './define-agent.js'
import type { SessionIdentity } from './options.js'

const DEFAULT_INSTRUCTIONS =
  'You are a capable agent. Use your tools to do what the user asks, check your work, and then answer briefly.'

/** What one session's model is told and given. It is made once for each load, so that every request starts alike. */
export interface Kit {
  prompt: Pick<ModelRequest, 'system' | 'tools' | 'outputSchema'>
  tools: ReadonlyMap<string, Tool>
}

/** Sessions with the same tools share one list, so that it is serialized and counted once. */
const latestDescriptors = new WeakMap<Agent, ToolDescriptor[]>()

export async function assembleKit(agent: Agent, session: SessionIdentity, sandbox: Sandbox): Promise<Kit> {
  const { instructions = DEFAULT_INSTRUCTIONS, output } = agent.settings
  const text = typeof instructions === 'string' ? instructions : await instructions(session)
  if (typeof text !== 'string') throw new Error(`instructions gave ${typeof text}. It must give text.`)
  const outputSchema = output && jsonSchemaOf(output)
  const answerFormat =
    outputSchema &&
    `Give your final answer as JSON alone, matching this schema:\n${JSON.stringify(outputSchema)}`
  const system = [text, answerFormat].filter(Boolean).join('\n\n')
  return {
    prompt: { system, tools: describeTools(agent, agent.tools, sandbox), outputSchema },
    tools: agent.tools,
  }
}

function describeTools(agent: Agent, tools: Kit['tools'], sandbox: Sandbox): ToolDescriptor[] {
  const made = [...tools].map(([name, tool]) => describeTool(name, tool, sandbox))
  const latest = latestDescriptors.get(agent)
  const isSame = ({ name, description, parameters }: ToolDescriptor, index: number) =>
    name === latest?.[index]?.name &&
    description === latest[index].description &&
    parameters === latest[index].parameters
  if (latest?.length === made.length && made.every(isSame)) return latest
  latestDescriptors.set(agent, made)
  return made
}
