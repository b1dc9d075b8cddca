import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import type { TurnSettings } from '../machines/types.js'
import { defineTool, type Tool } from '../tools/define-tool.js'
import type { Agent } from './define-agent.js'
import type { AgentSettings } from './options.js'

/** An agent, its subagents, theirs, and theirs. */
const MOST_LEVELS = 4

/** What a subagent's tool returns. The harness runs the child session. */
export class Delegation {
  constructor(
    readonly name: string,
    readonly prompt: string,
  ) {}
}

const input = z.object({
  prompt: z.string().trim().min(1).describe('The whole task. The subagent sees nothing else.'),
})

export function subagentTool(name: string, agent: Agent): Tool {
  const description = agent.settings.description ?? `Hand a task to the subagent "${name}".`
  return defineTool({
    description: `${description} It works on its own, in your workspace, and gives you its final answer.`,
    input,
    // The child's own log says what has run, so taking it up again repeats nothing.
    replay: 'safe',
    sandbox: [...agent.tools.values()].some((tool) => tool.sandbox),
    execute: ({ prompt }) => new Delegation(name, prompt),
  })
}

export function tighterLimits(a: TurnSettings['limits'], b: TurnSettings['limits']): TurnSettings['limits'] {
  const lower = (x?: number, y?: number) => (x === undefined || y === undefined ? (x ?? y) : Math.min(x, y))
  return { steps: Math.min(a.steps, b.steps), tokens: lower(a.tokens, b.tokens), cost: lower(a.cost, b.cost) }
}

/** The subagents as they run under one parent: within its limits, and under names that no harness opens by itself. */
export function adoptSubagents(parent: AgentSettings, level = 2): Map<string, Agent> {
  const adopted = Object.entries(parent.subagents).map(([key, agent]): [string, Agent] => {
    if (level > MOST_LEVELS)
      throw new Error(`subagents.${key}: subagents may be nested ${MOST_LEVELS - 1} deep at most.`)
    for (const option of ['sandbox', 'workspace'] as const) {
      if (agent.options[option] !== undefined && !isDeepStrictEqual(agent.settings[option], parent[option]))
        throw new Error(
          `subagents.${key} has a ${option} of its own, but a subagent shares its parent's. Set it on the parent.`,
        )
    }
    const { sandbox, workspace } = parent
    const name = `${parent.name}/${key}`
    const settings = {
      ...agent.settings,
      name,
      sandbox,
      workspace,
      limits: tighterLimits(agent.settings.limits, parent.limits),
    }
    return [key, { ...agent, name, settings, subagents: adoptSubagents(settings, level + 1) }]
  })
  return new Map(adopted)
}

/** An agent and all its subagents, at any depth. */
export const familyOf = (agent: Agent): Agent[] => [agent, ...[...agent.subagents.values()].flatMap(familyOf)]
