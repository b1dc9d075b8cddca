import type { ErrorCode } from '../conversation/errors.js'
import type { Content } from '../conversation/messages.js'
import type { AppRecord, CompactionReport, EntryOf, SendMode } from '../conversation/records.js'

/** A call on a session, checked by the node that took it, on its way to the session's owner. */
export type Command =
  | { type: 'message'; id: string; content: Content; mode: SendMode }
  | { type: 'answer'; callId: string; approved: boolean; reason?: string }
  | { type: 'cancel'; id?: string }
  | { type: 'append'; record: AppRecord }
  | { type: 'note'; entry: EntryOf<'model.changed' | 'compaction.requested'> }
  | { type: 'compact' }
  | { type: 'settle' }
  | { type: 'delete' }

/** What the owner has to say of a command. Most need no reply. */
export type Reply = { error: { code: ErrorCode; message: string } } | { report: CompactionReport }

/** Where the session stood when an owner first set about a command. */
export interface FirstTry {
  seq: number
  turnId?: string
}

/** A command in the inbox. */
export interface Posted {
  number: string
  command: Command
  firstTry?: FirstTry
}
