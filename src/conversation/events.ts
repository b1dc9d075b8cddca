import type { LogRecord } from './records.js'

/** An event that is not in the log. */
export type LiveEvent =
  /** `offset` is where `text` goes in the reply so far. */
  | { type: 'text.delta'; text: string; offset: number }
  | { type: 'reasoning.delta'; text: string }
  /** A write failed. The turn is held until a retry succeeds. */
  | { type: 'store.failed'; error: string }
  /** The app's fold could not take the record `record`. */
  | { type: 'record.skipped'; record: number; error: string }

/** A record of the log, published after its commit. */
export type StoredEvent = LogRecord & { sessionId: string }

/** What a session tells its watchers. Only a stored event has a `seq`. */
export type SessionEvent = StoredEvent | (LiveEvent & { sessionId: string; turnId: string; seq?: undefined })

/** After this event, no text that was streamed before it is still in the making. */
export const endsDraft = ({ type }: SessionEvent): boolean =>
  type === 'reply.ended' || type === 'reply.discarded' || type === 'turn.ended'
