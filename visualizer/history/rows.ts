import { messageOfRecord } from '../../src/conversation/message-of.js'
import type { Message } from '../../src/conversation/messages.js'
import type { LogRecord, RecordOf } from '../../src/conversation/records.js'
import { number } from '../wording.js'

/** Something that happened between messages. */
export interface Note {
  role: 'note'
  seq: number
  text: string
  tone?: 'summary' | 'failure'
}

/** A line of the transcript. */
export type Row = Message | Note

export function rowOf(record: LogRecord): Row | undefined {
  const note = (text: string, tone?: Note['tone']): Note => ({ role: 'note', seq: record.seq, text, tone })
  switch (record.type) {
    case 'reply.discarded':
      return record.error && note(record.error.message, 'failure')
    case 'approval.answered':
      return note(record.approved ? 'Approved' : 'Denied')
    case 'compaction.ended':
      return note(compactionText(record), record.error === undefined ? 'summary' : 'failure')
    case 'turn.ended':
      if (record.error) return note(`The turn failed: ${record.error.message}`, 'failure')
      return record.status === 'cancelled' ? note('Cancelled') : undefined
    case 'turn.resumed':
      return note('Resumed after a restart')
    case 'model.changed':
      return note(`The model is now ${record.model.id}`)
    case 'session.forked':
      return note(`Forked from ${record.source}`)
    default:
      return 'record' in record ? note(JSON.stringify(record.record)) : messageOfRecord(record)
  }
}

function compactionText({
  reason,
  error,
  stale,
  tokensBefore,
  tokensAfter,
}: RecordOf<'compaction.ended'>): string {
  if (error !== undefined) return `Not compacted (${reason}): ${error}`
  if (stale) return 'The background summary was dropped'
  return `Compacted (${reason}): ${number(tokensBefore)} → ${number(tokensAfter)} tokens`
}
