import * as z from 'zod'
import { aFunction, compactionOptions } from '../compaction/options.js'
import type { AppFold } from '../conversation/app-records.js'
import type { TurnError } from '../conversation/errors.js'
import type { Meta } from '../conversation/messages.js'
import { DEFAULT_SETTINGS } from '../machines/settings.js'
import { modelSpec } from '../models/spec.js'
import { sandboxOptions } from '../sandbox/options.js'
import type { Tool } from '../tools/define-tool.js'
import { mcpOptions } from '../tools/mcp/options.js'
import { DEFAULT_WEB, webOptions } from '../tools/web/options.js'
import type { Agent } from './define-agent.js'
import { scheduleOptions } from './schedules.js'

/** What a function in an agent's options knows of a session. */
export interface SessionIdentity {
  sessionId: string
  meta: Meta
}

/** Asked once built-in recovery is spent. `attempt` counts the failed attempts at this call. */
export type ModelErrorHook = (input: {
  error: TurnError
  attempt: number
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only logs has no return
}) => 'retry' | void | Promise<'retry' | void>

const perSession = z.union(
  [z.string(), aFunction<(session: SessionIdentity) => string | Promise<string>>()],
  'expected text, or a function of { sessionId, meta }',
)

const zodSchema = z.custom<z.ZodType>((value) => '_zod' in Object(value), 'expected a zod 4 schema')

const toolShape = z.strictObject({
  description: z.union([z.string(), aFunction()], 'expected text'),
  input: zodSchema,
  parameters: z.record(z.string(), z.unknown()).optional(),
  execute: aFunction(),
  replay: z.enum(['safe', 'never']).optional(),
  approval: z.union([z.boolean(), aFunction()], 'expected true, false or a function').optional(),
  sandbox: z.boolean().optional(),
})

const tool = z.custom<Tool | false>().check(({ value, issues }) => {
  if (value === false) return
  for (const { message, path } of toolShape.safeParse(value).error?.issues ?? []) {
    issues.push({ code: 'custom', message, path, input: undefined })
  }
})

export const anAgent: z.ZodCustom<Agent, Agent> = z.custom<Agent>(
  (value) => 'settings' in Object(value),
  'expected what defineAgent gives',
)

const byToolName = <Value extends z.ZodType>(value: Value) =>
  z
    .record(z.string().regex(/^[\w-]{1,64}$/), value, {
      error: ({ code }) =>
        code === 'invalid_key' ? "a tool's name is 1 to 64 letters, digits, _ or -" : undefined,
    })
    .prefault({} as never)

const { limits, retry } = DEFAULT_SETTINGS

export const agentOptions = z.strictObject({
  model: modelSpec,
  /** Further models that a session may change to. */
  models: z.array(modelSpec).default([]),
  /** Models to try in order, for the rest of a turn, when the one before keeps failing. */
  fallback: z.array(modelSpec).default([]),
  /** Stored with each session, so that another agent does not resume it. */
  name: z.string().min(1).default('default'),
  /** What it is for. A parent's model is told this, where it is a subagent. */
  description: z.string().optional(),
  /** The system prompt. */
  instructions: perSession.optional(),
  /** A built-in's name replaces it, and `false` removes it. */
  tools: byToolName(tool),
  /** Agents that it can hand tasks to. Each becomes a tool with that name. */
  subagents: byToolName(anAgent),
  /** `false` removes every built-in tool. */
  builtins: z.boolean().default(true),
  /** The folder that sandbox tools work in. By default each session has its own. */
  workspace: perSession.optional(),
  sandbox: sandboxOptions.prefault({}),
  /** Files and folders that the app loads, which the sandbox must not change. `loadAgent` fills it in. */
  ownFiles: z.array(z.string().min(1)).default([]),
  // A lazy schema is built only for an agent that sets its option, which keeps the start short.
  web: z.lazy(webOptions).default(DEFAULT_WEB),
  /** Whether the workspace's AGENTS.md joins the instructions. */
  agentsMd: z.boolean().default(true),
  /** Folders that each hold a SKILL.md, or folders of such folders. */
  skills: z.array(z.string().min(1)).default([]),
  /** MCP servers by name. Their tools are called `name__tool`. */
  mcp: z.lazy(mcpOptions).default({}),
  /** Prompts that `turnwise serve` or `runSchedules` sends at set times. */
  schedules: z.lazy(scheduleOptions).default({}),
  /** OpenTelemetry spans. By default they are made if the app has registered a tracer provider. */
  telemetry: z
    .union(
      [z.boolean(), z.strictObject({ content: z.boolean().default(false) })],
      'expected true, false or { content }',
    )
    .optional(),
  compaction: compactionOptions.prefault({}),
  /** How the app's own records change the context. Change `version` when `fold` changes. */
  records: z
    .strictObject({ version: z.union([z.number(), z.string()]), fold: aFunction<AppFold>() })
    .optional(),
  /** For each turn. `cost` is in US dollars. */
  limits: z
    .strictObject({
      steps: z.int().positive().default(limits.steps),
      tokens: z.number().positive().optional(),
      cost: z.number().positive().optional(),
    })
    .prefault({}),
  /** For each model call. A `Retry-After` above `maxWaitMs` fails the call at once. */
  retry: z
    .strictObject({
      attempts: z.int().positive().default(retry.attempts),
      baseMs: z.number().nonnegative().default(retry.baseMs),
      maxWaitMs: z
        .number()
        .nonnegative()
        .max(2 ** 31 - 1)
        .default(retry.maxWaitMs),
    })
    .prefault({}),
  onModelError: aFunction<ModelErrorHook>().optional(),
  output: zodSchema.optional(),
})

/** What `defineAgent` takes. Only `model` is required. */
export type AgentOptions<Output = unknown> = Omit<z.input<typeof agentOptions>, 'output'> & {
  /** The shape of the answer, which is then checked and given as `result.output`. */
  output?: z.ZodType<Output>
}

export type AgentSettings = z.output<typeof agentOptions>
