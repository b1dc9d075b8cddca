import { advance, NO_PROGRESS, type Progress } from '../../src/conversation/progress.js'
import { type LogRecord, wasApplied } from '../../src/conversation/records.js'
import { addUsage, NO_USAGE, type Usage } from '../../src/conversation/usage.js'
import { type SummaryState, skipsIdle, summaryState, type TurnState, turnPath } from './states.js'

/** A session just after one of its records. */
export interface Moment {
  seq: number
  record?: LogRecord
  progress: Progress
  turn: TurnState
  summary: SummaryState
  /** The latest move of the turn region: where it came from, and each state since. */
  trail: TurnState[]
  /** The record that made that move. */
  cause?: LogRecord
  /** The latest known size of the context, and its limit then. */
  tokens: number
  limit: number
  /** The model that replied last. */
  model?: string
  steps: number
  usage: Usage
  /** Its place on the timeline, in pixels. */
  x: number
}

export const BEGINNING: Moment = {
  seq: 0,
  progress: NO_PROGRESS,
  turn: 'idle',
  summary: 'none',
  trail: [],
  tokens: 0,
  limit: 0,
  steps: 0,
  usage: NO_USAGE,
  x: 0,
}

export function nextMoment(before: Moment, record: LogRecord): Moment {
  const progress = advance(before.progress, record)
  const path = turnPath(before.turn, record, progress)
  const hasMoved = path.length > 0
  return {
    seq: record.seq,
    record,
    progress,
    turn: path.at(-1) ?? before.turn,
    summary: summaryState(progress),
    trail: hasMoved ? [skipsIdle(record) ? 'finishing' : before.turn, ...path] : before.trail,
    cause: hasMoved ? record : before.cause,
    tokens: tokensAfter(record) ?? before.tokens,
    limit: 'limit' in record ? record.limit : before.limit,
    model: record.type === 'reply.ended' ? record.model : before.model,
    steps: before.steps + (record.type === 'model.started' ? 1 : 0),
    usage:
      'usage' in record && record.type !== 'turn.ended' ? addUsage(before.usage, record.usage) : before.usage,
    x: before.x + widthOfWait(before, record),
  }
}

function tokensAfter(record: LogRecord): number | undefined {
  if (record.type === 'compaction.ended') return wasApplied(record) ? record.tokensAfter : undefined
  return 'tokens' in record ? record.tokens : undefined
}

/** Waits last from a millisecond to days. Widths by their square root show both, and keep every overlap. */
function widthOfWait({ record: previous, turn, summary }: Moment, { at }: LogRecord): number {
  const widest = turn === 'idle' && summary !== 'running' ? 14 : 120
  return Math.min(widest, 2 + 1.7 * Math.sqrt(Math.max(0, at - (previous?.at ?? at))))
}
