import { randomBytes } from 'node:crypto'
import * as z from 'zod'
import { checkOptions } from '../agent/check-options.js'
import { messageOf, TurnwiseError } from '../conversation/errors.js'
import type { Content, Meta } from '../conversation/messages.js'
import type { AppRecord, SendMode } from '../conversation/records.js'
import type { ListQuery } from '../persistence/store.js'

/** Stated limits, far above what apps bring. */
export const LIMITS = {
  idChars: 1024,
  inputChars: 32 * 2 ** 20,
  metaChars: 64 * 2 ** 10,
  queuedMessages: 1000,
}

export const idSchema = z
  .string('expected text')
  .min(1, 'must not be empty')
  .max(LIMITS.idChars, `must have at most ${LIMITS.idChars} characters`)
const sendOptions = z.strictObject({
  id: idSchema.optional(),
  mode: z.enum(['queue', 'steer', 'interrupt']).default('queue'),
})
export const partSchema = z.lazy(() =>
  z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('text'), text: z.string().min(1) }),
    z.strictObject({
      type: z.literal('image'),
      mediaType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
      data: z.string().regex(/^[\w+/=-]+$/, 'expected base64, with no "data:" before it'),
    }),
  ]),
)

const invalid = (message: string) => new TurnwiseError('invalid_input', message)

export const newMessageId = (): string => randomBytes(12).toString('base64url')

export const queueFull = (limit = LIMITS.queuedMessages): TurnwiseError =>
  new TurnwiseError('queue_full', `${limit} messages are queued already. Wait until some are answered.`)

export const unknownApproval = (callId: string): TurnwiseError =>
  new TurnwiseError(
    'unknown_approval',
    `No call ${JSON.stringify(callId)} has asked for approval here. Use a callId from result.approvals.`,
  )

export const checkId = (caller: string, given: unknown): string =>
  checkOptions(caller, idSchema, given, 'invalid_input')

export function checkMessage(
  input: unknown,
  options: unknown = {},
): { content: Content; id?: string; mode: SendMode } {
  if (typeof input !== 'string' && !Array.isArray(input))
    throw invalid('A message is text, or a list of text and image parts.')
  const content =
    typeof input === 'string'
      ? input
      : checkOptions('The message', z.array(partSchema), input, 'invalid_input')
  if (typeof content === 'string' ? content.trim() === '' : content.length === 0)
    throw invalid('The message is empty. Give it some text.')
  checkSize('The message', typeof content === 'string' ? content : JSON.stringify(content), LIMITS.inputChars)
  return { content, ...checkOptions('send', sendOptions, options, 'invalid_input') }
}

export const checkMeta = (meta: unknown = {}): Meta => asJsonObject('meta', meta, LIMITS.metaChars)

export function checkAppRecord(record: unknown): AppRecord {
  const copy = asJsonObject('The record', record, LIMITS.inputChars)
  if (typeof copy.type === 'string' && copy.type.startsWith('app.')) return copy as AppRecord
  throw new TurnwiseError(
    'invalid_record',
    `A record's type must start with "app.", as in "app.signal". It is ${JSON.stringify(copy.type)}.`,
  )
}

/** A copy as the store would give it back, so that a live session and a reopened one see the same. */
function asJsonObject(what: string, value: unknown, mostChars: number): Meta {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw invalid(`${what} must be a JSON object.`)
  let text: string
  try {
    text = JSON.stringify(value)
  } catch (error) {
    throw invalid(`${what} must be plain JSON: ${messageOf(error)}`)
  }
  checkSize(what, text, mostChars)
  return JSON.parse(text)
}

function checkSize(what: string, { length }: string, most: number): void {
  if (length > most)
    throw invalid(`${what} has ${length} characters, and the limit is ${most}. Put large data in a file.`)
}

const answer = z.lazy(() =>
  z.strictObject({ approved: z.boolean(), reason: z.string().max(10_000).optional() }),
)

export function checkAnswer(callId: unknown, given: unknown): z.output<typeof answer> {
  checkId('callId', callId)
  return checkOptions('The answer', answer, given, 'invalid_input')
}

const listQuery = z.lazy(() =>
  z.strictObject({
    agent: z.string().optional(),
    parent: z.string().optional(),
    status: z.enum(['idle', 'running', 'waiting']).optional(),
    // An `undefined` user id must be an error, not a filter that lets everyone's sessions through.
    meta: z.record(z.string(), z.json()).optional(),
    limit: z.int().positive().optional(),
    cursor: z
      .string()
      .regex(/^\d{1,15}$/, 'expected the cursor of an earlier list')
      .optional(),
  }),
)

export const checkListQuery = (query: unknown = {}): ListQuery =>
  checkOptions('list', listQuery, query, 'invalid_input')
