import type { Progress } from './progress.js'
import type { CallProgress, TurnProgress } from './turn-progress.js'
import { addUsage, type Usage } from './usage.js'

/** `'running'` has work to do, and `'waiting'` has none until a person answers. */
export type SessionStatus = 'idle' | 'running' | 'waiting'

export const startedCalls = (turn: TurnProgress | undefined): CallProgress[] =>
  turn?.calls.filter((call) => call.status === 'started') ?? []

/** Calls run side by side, except that those in the sandbox go one by one in call order. */
export function startableCalls(turn: TurnProgress | undefined): CallProgress[] {
  const open = turn?.calls.filter((call) => call.status !== 'ended') ?? []
  const nextInSandbox = open.find((call) => call.sandbox)
  return open.filter(
    (call) =>
      call.status === 'pending' && call.awaiting.length === 0 && (!call.sandbox || call === nextInSandbox),
  )
}

export const waitsForApproval = (turn: TurnProgress | undefined): boolean =>
  turn?.phase === 'tools' && startedCalls(turn).length === 0 && startableCalls(turn).length === 0

/** A turn's usage, with that of the subagents that have not ended. */
export const usageSoFar = ({ calls, usage }: TurnProgress): Usage =>
  calls.reduce((sum, { status, spent }) => (status === 'ended' ? sum : addUsage(sum, spent)), usage)

export function statusOf({ turn, queue }: Progress): SessionStatus {
  if (waitsForApproval(turn)) return 'waiting'
  return turn || queue.length > 0 ? 'running' : 'idle'
}

/** The message is queued, or belongs to the running turn. */
export const isUnanswered = ({ turn, queue }: Progress, id: string): boolean =>
  turn?.id === id || !!turn?.joined.includes(id) || queue.some((message) => message.id === id)
