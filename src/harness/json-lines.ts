import * as z from 'zod'
import { checkOptions } from '../agent/check-options.js'
import { planSchema } from '../compaction/plan.js'
import { messageOf, TurnwiseError } from '../conversation/errors.js'
import { applyRecord, EMPTY_LOG } from '../conversation/log-state.js'
import type { LogRecord } from '../conversation/records.js'
import { findHistoryFault, isContent } from '../conversation/validity.js'
import { readBatches } from '../persistence/codec.js'
import { FORMAT_VERSION, type NewSession, type SessionInfo, type Store } from '../persistence/store.js'
import { storeTooNew } from '../persistence/store-errors.js'
import { checkId, checkMeta } from './inputs.js'

/** A header, then each record. The header says how many, so that a file that was cut short is noticed. */
export async function* exportLines(
  store: Store,
  { id, agent, meta, parent, seq }: SessionInfo,
): AsyncGenerator<string> {
  yield `${JSON.stringify({ turnwise: FORMAT_VERSION, id, agent, meta, parent, records: seq })}\n`
  for await (const records of readBatches(store, id, 0, seq)) {
    for (const record of records) yield `${JSON.stringify(record)}\n`
  }
}

const text = z.string()
const content = z.custom(isContent, 'expected text, or a list of parts')
const usage = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedTokens: z.number(),
  reasoningTokens: z.number(),
})
const said = { id: text, content }

/** The fields that the fold relies on. */
const FIELDS: Record<Exclude<LogRecord['type'], `app.${string}`>, z.ZodRawShape> = {
  'message.received': { ...said, mode: z.enum(['queue', 'steer', 'interrupt']) },
  'message.withdrawn': { id: text },
  'message.joined': said,
  'turn.started': said,
  'turn.resumed': {},
  'turn.cancelling': {},
  'turn.ended': { status: z.enum(['completed', 'failed', 'cancelled']), text, usage },
  'model.started': { tokens: z.number(), limit: z.number(), room: z.number() },
  'model.changed': { model: z.object({ id: text, api: text, contextWindow: z.number() }) },
  'reply.ended': {
    text,
    toolCalls: z.array(z.object({ callId: text, name: text, arguments: text })).optional(),
  },
  'reply.discarded': {},
  'retry.granted': { retryAt: z.number() },
  notice: { text },
  'tool.started': { callId: text },
  'tool.suspended': { callId: text },
  'tool.ended': { callId: text, name: text, content },
  'approval.requested': { callId: text, name: text },
  'approval.answered': { callId: text, approved: z.boolean() },
  'compaction.requested': {},
  'compaction.started': { reason: text },
  'summary.awaited': { tokens: z.number(), limit: z.number() },
  'compaction.delayed': { retryAt: z.number() },
  'compaction.retried': {},
  'summary.ready': { plan: planSchema },
  'compaction.ended': { reason: text, plan: planSchema.optional() },
  'session.forked': {},
}
const STAMP = { seq: z.int(), at: z.number(), turnId: text, usage: usage.optional() }
const SCHEMAS = new Map(
  Object.entries(FIELDS).map(([type, fields]) => [type, z.object({ ...STAMP, ...fields })]),
)
const appRecord = z.object({ ...STAMP, record: z.object({ type: text }) })
const header = z.object({
  turnwise: z.int(),
  id: text,
  agent: text,
  meta: z.unknown(),
  parent: text.optional(),
  records: z.int(),
})

/** Reads an export whole, and throws on the first line that is wrong, so that nothing is half imported. */
export async function parseExport(
  source: string | Iterable<string> | AsyncIterable<string>,
): Promise<{ session: NewSession; records: LogRecord[] }> {
  let head: z.output<typeof header> | undefined
  const records: LogRecord[] = []
  let number = 0
  for await (const line of typeof source === 'string' ? source.split(/\r\n?|\n/) : source) {
    number++
    if (typeof line !== 'string' || line.trim().includes('\n'))
      throw new TurnwiseError(
        'invalid_input',
        "Nothing was imported: each item must be one line of text. For a file, give its text or its handle's readLines().",
      )
    if (line.trim() === '') continue
    try {
      const value = JSON.parse(line.trim())
      if (head) records.push(checkRecord(value, records))
      else head = checkOptions('expected the header of an export', header, value)
    } catch (error) {
      throw invalid(`line ${number}: ${messageOf(error)}`)
    }
    if (head.turnwise > FORMAT_VERSION) throw storeTooNew('The export', head.turnwise)
  }
  if (head?.records !== records.length)
    throw invalid(head ? `it has ${records.length} of its ${head.records} records` : 'it is empty')
  const fault = findHistoryFault(
    records.reduce((state, record) => applyRecord(state, record), EMPTY_LOG).conversation.messages,
  )
  if (fault) throw invalid(fault)
  return {
    session: {
      id: checkId('The id', head.id),
      agent: head.agent,
      meta: checkMeta(head.meta),
      parent: head.parent,
    },
    records,
  }
}

function checkRecord(value: LogRecord & Record<string, unknown>, before: readonly LogRecord[]): LogRecord {
  const schema = SCHEMAS.get(value?.type) ?? (String(value?.type).startsWith('app.') ? appRecord : undefined)
  if (!schema) throw new Error(`no record has the type ${JSON.stringify(value?.type)}`)
  checkOptions(value.type, schema, value)
  if (value.seq !== before.length + 1)
    throw new Error(`expected seq ${before.length + 1}, and found ${value.seq}`)
  // `from` lets the store keep a text once, so it must name a record that has the same text.
  const field = value.type === 'turn.ended' ? 'text' : 'content'
  const source: Record<string, unknown> = { ...before[Number(value.from) - 1] }
  if ('from' in value && JSON.stringify(source[field]) !== JSON.stringify(value[field])) delete value.from
  return value
}

const invalid = (cause: string): TurnwiseError =>
  new TurnwiseError('invalid_input', `Nothing was imported: ${cause}. Give the whole output of an export.`)
