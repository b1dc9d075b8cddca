import { TurnwiseError } from '../conversation/errors.js'
import type { LogRecord, RecordOf } from '../conversation/records.js'
import type { Store, StoredRecord } from './store.js'

const BATCH_SIZE = 1000
/** Shorter text costs less to repeat than to look up. */
const LONGEST_REPEATED_TEXT = 100

/** The key of the record that says what became of a message. */
const messageKey = (id: string): string => `m${JSON.stringify(id)}`
export const answerKey = (callId: string): string => `a${JSON.stringify(callId)}`

export function keyOf(record: LogRecord): string | undefined {
  switch (record.type) {
    case 'turn.ended':
      return messageKey(record.turnId)
    case 'message.joined':
    case 'message.withdrawn':
      return messageKey(record.id)
    case 'approval.requested':
      return answerKey(record.callId)
    default:
      return undefined
  }
}

/** The field that repeats the text of the record `from`. */
const repeatedField = (record: LogRecord) => (record.type === 'turn.ended' ? 'text' : 'content')

export function encodeRecord(record: LogRecord): StoredRecord {
  const body: Record<string, unknown> = { ...record, seq: undefined }
  if (body.from !== undefined) {
    const text = body[repeatedField(record)]
    if (typeof text !== 'string' || text.length > LONGEST_REPEATED_TEXT)
      body[repeatedField(record)] = undefined
  }
  return { seq: record.seq, body: JSON.stringify(body), key: keyOf(record) }
}

function parseRecord(id: string, seq: number, body: string) {
  try {
    return JSON.parse(body)
  } catch (cause) {
    const message = `Record ${seq} of session ${JSON.stringify(id)} is damaged. Restore the store from a backup, or delete the session.`
    throw new TurnwiseError('store_invalid', message, { cause })
  }
}

async function decodeRecords(
  store: Pick<Store, 'records'>,
  id: string,
  stored: readonly StoredRecord[],
): Promise<LogRecord[]> {
  const records = stored.map(({ seq, body }) => Object.assign(parseRecord(id, seq, body), { seq }))
  for (const record of records) {
    const field = repeatedField(record)
    if (record.from === undefined || field in record) continue
    const source =
      records[record.from - records[0].seq] ?? (await readRecords(store, id, record.from - 1, 1))[0]
    record[field] = source[field]
  }
  return records
}

export async function readRecords(
  store: Pick<Store, 'records'>,
  id: string,
  after: number,
  limit: number,
): Promise<LogRecord[]> {
  return decodeRecords(store, id, await store.records(id, after, limit))
}

/** Reads a log in batches, so that its length never matters to memory. */
export async function* readBatches(
  store: Pick<Store, 'records'>,
  id: string,
  after = 0,
  until = Infinity,
  size = BATCH_SIZE,
): AsyncGenerator<LogRecord[]> {
  for (let seq = after; seq < until; seq += size) {
    const records = await readRecords(store, id, seq, Math.min(size, until - seq))
    if (records.length > 0) yield records
    if (records.length < size) return
  }
}

export async function findRecord(store: Store, id: string, key: string): Promise<LogRecord | undefined> {
  const stored = await store.find(id, key)
  return stored && (await decodeRecords(store, id, [stored]))[0]
}

/** The record that ended a message: its withdrawal, or the end of the turn that it started or joined. */
export async function findEnding(
  find: (key: string) => Promise<LogRecord | undefined>,
  messageId: string,
): Promise<RecordOf<'turn.ended' | 'message.withdrawn'> | undefined> {
  const found = await find(messageKey(messageId))
  const ending = found?.type === 'message.joined' ? await find(messageKey(found.turnId)) : found
  return ending?.type === 'turn.ended' || ending?.type === 'message.withdrawn' ? ending : undefined
}
