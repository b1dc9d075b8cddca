import * as z from 'zod'
import { partSchema } from '../harness/inputs.js'

/** A number in a query or a header. */
export const wholeNumber = z
  .string()
  .regex(/^\d{1,15}$/, 'expected a whole number')
  .transform(Number)

export const pageSize = (usual: number, most: number) =>
  wholeNumber
    .pipe(z.number().min(1).max(most))
    .default(usual)
    .describe(`${usual} by default, and at most ${most}`)

export const content = z.union(
  [z.string(), z.array(partSchema)],
  'expected text, or a list of text and image parts',
)
export const status = z.enum(['idle', 'running', 'waiting'])

const usage = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedTokens: z.number(),
  reasoningTokens: z.number(),
  cost: z.number().optional(),
})
const approval = z.object({ callId: z.string(), name: z.string(), input: z.unknown() })

export const failure = z.object({ code: z.string(), message: z.string() })

export const message = z.looseObject({
  role: z.enum(['user', 'assistant', 'tool']),
  content,
  seq: z.int(),
  kind: z.enum(['steer', 'notice', 'summary', 'app']).optional(),
  toolCalls: z.array(z.object({ callId: z.string(), name: z.string(), arguments: z.string() })).optional(),
  callId: z.string().optional(),
  name: z.string().optional(),
  isError: z.boolean().optional(),
})

const result = z.object({
  status: z.enum(['completed', 'failed', 'cancelled', 'waiting']),
  text: z.string(),
  usage,
  error: failure.optional(),
  approvals: z.array(approval).optional(),
  output: z.unknown().optional(),
})

export const receipt = z.object({ id: z.string(), result: result.optional(), seq: z.int().optional() })

export const info = z.object({
  id: z.string(),
  agent: z.string(),
  meta: z.record(z.string(), z.unknown()),
  parent: z.string().optional(),
  status,
  seq: z.int(),
  createdAt: z.number(),
  updatedAt: z.number(),
})

export const state = z.object({
  info,
  view: z.looseObject({
    status,
    messages: z.array(message),
    draft: z.string(),
    approvals: z.array(approval),
    todos: z.array(
      z.object({ content: z.string(), status: z.enum(['pending', 'in_progress', 'completed']) }),
    ),
    usage,
    seq: z.int(),
  }),
  model: z.looseObject({ id: z.string(), contextWindow: z.number() }),
  budget: z.object({ window: z.number(), limit: z.number(), backgroundAt: z.number().optional() }),
  result: result.optional(),
})

export const event = z.looseObject({
  type: z.string(),
  sessionId: z.string(),
  turnId: z.string(),
  seq: z.int().optional(),
})

export const report = z.object({
  reason: z.string(),
  tokensBefore: z.number(),
  tokensAfter: z.number(),
  stale: z.boolean().optional(),
  error: z.string().optional(),
})

export const nothing = z.strictObject({})
