import { checkBackgroundLine } from '../compaction/budget.js'
import { messageOf, TurnwiseError } from '../conversation/errors.js'
import type { Model } from '../models/model.js'
import { resolveModel } from '../models/resolve.js'
import type { SessionInfo } from '../persistence/store.js'
import { builtins } from '../tools/builtins.js'
import type { Tool } from '../tools/define-tool.js'
import { jsonSchemaOf } from '../tools/descriptor.js'
import { checkOptions } from './check-options.js'
import { type AgentOptions, type AgentSettings, agentOptions } from './options.js'
import { adoptSubagents, familyOf, subagentTool } from './subagents.js'

/** A checked agent, for `createHarness`. */
export interface Agent<Output = unknown> {
  readonly name: string
  /** What it was defined with. `defineAgent({ ...agent.options, model })` makes a variant. */
  readonly options: AgentOptions<Output>
  /** The options with their defaults. */
  readonly settings: AgentSettings
  readonly model: Model
  readonly models: readonly Model[]
  readonly fallback: readonly Model[]
  readonly summaryModel?: Model
  /** The built-in tools and its own. */
  readonly tools: ReadonlyMap<string, Tool>
  readonly subagents: ReadonlyMap<string, Agent>
  /** Set by the command line: this agent under the restrictions that one session began with. */
  forSession?(session: SessionInfo): Agent
}

/** Declares an agent. It throws on a wrong or unknown option, and has no other effect. */
export function defineAgent<Output = unknown>(options: AgentOptions<Output>): Agent<Output> {
  const settings = checkOptions('defineAgent', agentOptions, options)
  try {
    const agent: Agent<Output> = {
      name: settings.name,
      options,
      settings,
      model: resolveModel(settings.model),
      models: settings.models.map(resolveModel),
      fallback: settings.fallback.map(resolveModel),
      summaryModel:
        settings.compaction.model === undefined ? undefined : resolveModel(settings.compaction.model),
      tools: toolsOf(settings),
      subagents: adoptSubagents(settings),
    }
    checkBackgroundLine(settings.compaction, agent.model.ref)
    const { output } = settings
    if (output) checkSchema('output', () => jsonSchemaOf(output))
    for (const { model, models, fallback, summaryModel = model, settings } of familyOf(agent)) {
      for (const used of [model, ...models, ...fallback, summaryModel]) checkPrice(settings, used)
    }
    return agent
  } catch (cause) {
    throw new TurnwiseError('invalid_option', messageOf(cause), { cause })
  }
}

export function checkPrice({ limits }: AgentSettings, model: Model): void {
  if (limits.cost === undefined || model.hasPrice) return
  const message = `limits.cost cannot be kept, as no price is known for ${model.ref.id}. Give the model a price, or use limits.tokens.`
  throw new TurnwiseError('invalid_option', message)
}

export function toolsOf(settings: Omit<AgentSettings, 'model'>): Map<string, Tool> {
  const tools = new Map<string, Tool>(settings.builtins ? Object.entries(builtins) : [])
  for (const [name, tool] of Object.entries(settings.tools)) {
    if (tool) {
      const schema = checkSchema(`tools.${name}.input`, () => tool.parameters ?? jsonSchemaOf(tool.input))
      if (schema.type !== 'object')
        throw new Error(`tools.${name}.input must be an object schema, such as z.object({ ... }).`)
      tools.set(name, tool)
    } else if (Object.hasOwn(builtins, name)) {
      tools.delete(name)
    } else {
      throw new Error(
        `tools.${name} is false, but no built-in tool has that name. They are ${Object.keys(builtins).join(', ')}.`,
      )
    }
  }
  for (const [name, subagent] of Object.entries(settings.subagents)) {
    if (tools.has(name)) throw new Error(`subagents.${name} has the name of a tool. Rename one of them.`)
    tools.set(name, subagentTool(name, subagent))
  }
  return tools
}

function checkSchema<Schema>(option: string, convert: () => Schema): Schema {
  try {
    return convert()
  } catch (error) {
    throw new Error(`${option} cannot be shown to a model: ${messageOf(error)}. Use types that JSON has.`)
  }
}
