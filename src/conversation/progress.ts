import type { CompactionReason, Entry, SendMode } from './records.js'
import { advanceTurn, newTurn, type TurnProgress } from './turn-progress.js'

/** Where a session stands: ids and counts, never text. It is the machine's context. */
export interface Progress {
  queue: { id: string; mode: SendMode }[]
  turn?: TurnProgress
  /** The compaction that holds up the turn. */
  compacting?: CompactionReason
  compactNext: boolean
  summary?: { status: 'running' | 'ready'; turnId: string; model: string; tokens: number }
  /** The reported size after the latest reply, until something else happens to the context. */
  lastReply?: { tokens: number; limit: number }
  /** The steps of the latest turn that ended. */
  lastSteps?: number
}

export const NO_PROGRESS: Progress = { queue: [], compactNext: false }

/** The fold from entries to progress. The machine and a reopened log both run it. */
export function advance(progress: Progress, entry: Entry): Progress {
  const next = advanceSession(progress, entry)
  return next.turn ? { ...next, turn: advanceTurn(next.turn, entry) } : next
}

function advanceSession(progress: Progress, entry: Entry): Progress {
  const { queue, turn, summary } = progress
  const without = (id: string) => queue.filter((message) => message.id !== id)
  switch (entry.type) {
    case 'message.received': {
      const message = { id: entry.id, mode: entry.mode }
      return { ...progress, queue: entry.mode === 'interrupt' ? [message, ...queue] : [...queue, message] }
    }
    case 'message.withdrawn':
    case 'message.joined':
      return { ...progress, queue: without(entry.id) }
    case 'turn.started':
      return { ...progress, queue: without(entry.id), turn: newTurn(entry.id), lastReply: undefined }
    case 'turn.ended': {
      const lastReply = entry.status === 'completed' ? progress.lastReply : undefined
      return { ...progress, turn: undefined, compacting: undefined, lastReply, lastSteps: turn?.steps }
    }
    case 'reply.ended': {
      // After-turn compaction is left to a pending summary, and skipped where it has proved futile.
      const size = summary || turn?.futileAt ? undefined : turn?.call.size
      return {
        ...progress,
        lastReply: size && entry.tokens ? { tokens: entry.tokens, limit: size.limit } : undefined,
      }
    }
    case 'compaction.requested':
      return { ...progress, compactNext: true }
    case 'compaction.started': {
      const { reason, model = '', tokens = 0 } = entry
      if (reason === 'background')
        return { ...progress, summary: { status: 'running', turnId: turn?.id ?? '', model, tokens } }
      const compactNext = progress.compactNext && reason !== 'manual'
      return { ...progress, compacting: reason, compactNext, lastReply: undefined }
    }
    case 'summary.ready':
      return { ...progress, summary: summary && { ...summary, status: 'ready' } }
    case 'compaction.ended':
      return { ...progress, [entry.reason === 'background' ? 'summary' : 'compacting']: undefined }
    case 'session.forked':
      return NO_PROGRESS
    default:
      return progress
  }
}
