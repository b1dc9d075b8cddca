import { join } from 'node:path'
import type { ModelRequest, ToolDescriptor } from '../models/model.js'
import { entryAt } from '../sandbox/paths.js'
import type { Sandbox } from '../sandbox/sandbox.js'
import type { SessionSandboxSetup } from '../sandbox/session-sandbox.js'
import type { Tool } from '../tools/define-tool.js'
import { describeTool, jsonSchemaOf } from '../tools/descriptor.js'
import type { McpServers } from '../tools/mcp/servers.js'
import { outputLimitFor } from '../tools/output.js'
import type { Agent } from './define-agent.js'

const DEFAULT_INSTRUCTIONS =
  'You are a capable agent. Use your tools to do what the user asks, check your work, and then answer briefly.'
const AGENTS_MD = ['AGENTS.md', 'agents.md', 'Agents.md', 'AGENTS.MD']

/** What one session's model is told and given. It is made once for each load, so that every request starts alike. */
export interface Kit {
  prompt: Pick<ModelRequest, 'system' | 'tools' | 'outputSchema'>
  tools: ReadonlyMap<string, Tool>
  /** Only if an MCP server was unavailable: the same kit after another try. */
  retry?(): Promise<Kit>
}

/** What skills or an MCP server bring. */
export interface Addition {
  text?: string
  tools?: readonly (readonly [name: string, tool: Tool])[]
}

export interface KitSetup {
  agent: Agent
  sandbox: Sandbox
  /** The session, its workspace and what is hidden there. */
  place: SessionSandboxSetup
  mcp: McpServers
}

/** Gives a session's kit. One that lacks a server's tools, or that a cancelled turn left waiting, is made again for the next turn. */
export function kitLoader(setup: KitSetup, turnId: () => string): () => Promise<Kit> {
  let latest: { making: Promise<Kit>; forTurn: string; made?: Kit } | undefined
  return () => {
    if (latest && (latest.forTurn === turnId() || (latest.made && !latest.made.retry))) return latest.making
    const attempt: typeof latest = {
      making: latest?.made?.retry?.() ?? assembleKit(setup),
      forTurn: turnId(),
    }
    latest = attempt
    attempt.making.then(
      (made) => Object.assign(attempt, { made }),
      () => {
        if (latest === attempt) latest = undefined
      },
    )
    return attempt.making
  }
}

async function assembleKit({ agent, sandbox, place, mcp }: KitSetup): Promise<Kit> {
  const { instructions = DEFAULT_INSTRUCTIONS, output, skills } = agent.settings
  const { sessionId, meta } = place
  const text = typeof instructions === 'string' ? instructions : await instructions({ sessionId, meta })
  if (typeof text !== 'string') throw new Error(`instructions gave ${typeof text}. It must give text.`)
  const outputSchema = output && jsonSchemaOf(output)
  const answerFormat =
    outputSchema &&
    `Give your final answer as JSON alone, matching this schema:\n${JSON.stringify(outputSchema)}`
  const ofSkills = skills.length > 0 ? await (await import('./skills/load-skills.js')).loadSkills(skills) : {}
  const agentsMd = await readAgentsMd(agent, place)

  async function withServers(earlier: Addition[] = []): Promise<Kit> {
    const servers = await Promise.all(
      Object.entries(agent.settings.mcp).map(([name, settings], index) =>
        earlier[index]?.tools ? earlier[index] : mcp.offer(name, settings),
      ),
    )
    const additions = [ofSkills, ...servers]
    const added = additions.flatMap(({ tools = [] }) => tools).filter(([name]) => !agent.tools.has(name))
    const tools = added.length > 0 ? new Map([...agent.tools, ...added]) : agent.tools
    // What all sessions share comes first, for the provider's prompt cache.
    const system = [text, answerFormat, ...additions.map((addition) => addition.text), agentsMd]
    return {
      prompt: {
        system: system.filter(Boolean).join('\n\n'),
        tools: describeTools(agent, tools, sandbox),
        outputSchema,
      },
      tools,
      retry: servers.some(({ tools }) => !tools) ? () => withServers(servers) : undefined,
    }
  }
  return withServers()
}

async function readAgentsMd(
  { settings, model }: Agent,
  place: SessionSandboxSetup,
): Promise<string | undefined> {
  const path = settings.agentsMd && AGENTS_MD.map((name) => join(place.workspace, name)).find(entryAt)
  if (!path) return undefined
  const { agentsMdSection } = await import('./agents-md.js')
  return agentsMdSection(path, place, outputLimitFor(model.ref.contextWindow).bytes)
}

/** Sessions with the same tools share one list, so that it is serialized and counted once. */
const latestDescriptors = new WeakMap<Agent, ToolDescriptor[]>()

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
