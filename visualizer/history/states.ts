import type { Progress } from '../../src/conversation/progress.js'
import type { LogRecord } from '../../src/conversation/records.js'
import { waitsForApproval } from '../../src/conversation/standing.js'
import type { TurnProgress } from '../../src/conversation/turn-progress.js'
import type { turnMachine } from '../../src/machines/turn.js'

type States = ReturnType<typeof turnMachine.resolveState>['value']
export type TurnState = States['turn']
export type SummaryState = States['summary']

const STATE_OF_PHASE: Record<TurnProgress['phase'], TurnState> = {
  preparing: 'preparing',
  calling: 'callingModel',
  retrying: 'retrying',
  failing: 'handlingError',
  tools: 'dispatchingTools',
  cancelling: 'cancelling',
}

export const summaryState = ({ summary }: Progress): SummaryState => summary?.status ?? 'none'

/** The states that the turn region goes through with a record, given the progress after it. */
export function turnPath(from: TurnState, record: LogRecord, progress: Progress): TurnState[] {
  if (record.type === 'summary.awaited') return ['awaitingSummary']
  if (record.type === 'turn.resumed') return ['resuming']
  if (record.type === 'turn.ended') return ['finishing', 'idle']
  if (isHalfOfTransition(from, record)) return []
  const to = restingState(from, progress)
  if (from === 'compacting' && to === 'idle') return ['finishing', 'idle']
  return to === from ? [] : [to]
}

/** One transition can log several records, and only a later one says where it leads. */
function isHalfOfTransition(from: TurnState, record: LogRecord): boolean {
  switch (record.type) {
    case 'reply.ended':
      return !record.toolCalls
    case 'reply.discarded':
      return record.next === 'compact'
    case 'tool.ended':
      return from === 'awaitingApproval'
    case 'compaction.ended':
      return record.reason !== 'background' && record.error !== undefined && record.tokensBefore === 0
    default:
      return false
  }
}

function restingState(from: TurnState, { turn, compacting, summary }: Progress): TurnState {
  if (compacting && turn?.phase !== 'retrying') return 'compacting'
  if (!turn) return 'idle'
  if (from === 'awaitingSummary' && summary?.status === 'running') return from
  return waitsForApproval(turn) ? 'awaitingApproval' : STATE_OF_PHASE[turn.phase]
}

/** The machine goes from `finishing` straight to such a compaction, though the turn's end looked like a way to `idle`. */
export const skipsIdle = (record: LogRecord): boolean =>
  record.type === 'compaction.started' && record.reason === 'after-turn'
