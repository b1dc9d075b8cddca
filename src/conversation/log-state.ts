import { type Conversation, EMPTY_CONVERSATION } from './conversation.js'
import { type FoldOptions, fold } from './fold.js'
import { advance, NO_PROGRESS, type Progress } from './progress.js'
import type { Entry, LogRecord } from './records.js'

/** Raise this when the shape or the meaning of `LogState` changes, so that old checkpoints are folded anew. */
export const FOLD_VERSION = 1

/** A session as of one record. */
export interface LogState {
  seq: number
  turnId: string
  conversation: Conversation
  progress: Progress
}

export const EMPTY_LOG: LogState = {
  seq: 0,
  turnId: '',
  conversation: EMPTY_CONVERSATION,
  progress: NO_PROGRESS,
}

export function applyRecord(state: LogState, record: LogRecord, options: FoldOptions = {}): LogState {
  return {
    seq: record.seq,
    turnId: record.type === 'turn.started' ? record.id : state.turnId,
    conversation: fold(state.conversation, record, options),
    progress: advance(state.progress, record),
  }
}

/** The next record of a log. The machine holds no text, so what an entry refers to is filled in here. */
export function toRecord({ seq, turnId, conversation }: LogState, entry: Entry, at: number): LogRecord {
  const stamp = { seq: seq + 1, at, turnId }
  switch (entry.type) {
    case 'message.received':
    case 'message.withdrawn':
      return { ...entry, ...stamp, turnId: entry.id }
    case 'turn.started':
    case 'message.joined': {
      const message = conversation.inbox.find(({ id }) => id === entry.id)
      if (entry.type === 'turn.started') stamp.turnId = entry.id
      return { ...entry, ...stamp, content: message?.content ?? '', from: message?.seq }
    }
    case 'turn.ended': {
      const { text, seq: from } =
        entry.status === 'completed' ? conversation.answer : EMPTY_CONVERSATION.answer
      return { ...entry, ...stamp, text, from }
    }
    case 'tool.started':
    case 'tool.ended': {
      const call = conversation.step?.reply?.toolCalls?.find(({ callId }) => callId === entry.callId)
      return { ...entry, ...stamp, name: call?.name ?? '' }
    }
    default:
      return { ...entry, ...stamp }
  }
}
