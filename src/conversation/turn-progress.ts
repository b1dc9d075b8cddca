import { type CallSize, type Entry, type EntryOf, wasApplied } from './records.js'
import { rememberStep } from './repeats.js'
import { addUsage, NO_USAGE, type Usage } from './usage.js'

export interface CallProgress {
  callId: string
  status: 'pending' | 'started' | 'ended'
  sandbox: boolean
  safe: boolean
  /** The approvals that it waits for. */
  awaiting: string[]
  /** It has run before, in part: it is safe to replay, or it is a subagent that waits for approvals. */
  hasBegun?: boolean
  /** What its subagent had used when it last waited. The turn's usage takes that in when the call ends. */
  spent?: Usage
  print?: string
}

export interface TurnProgress {
  id: string
  /** Steering messages that it took in. */
  joined: string[]
  phase: 'preparing' | 'calling' | 'retrying' | 'failing' | 'tools' | 'cancelling'
  steps: number
  usage: Usage
  /** Restarts since the last progress. */
  resumes: number
  /** Replies in a row that were sent back to be mended. */
  corrections: number
  /** 0 for the session's model, then the place in `fallback`. */
  fallback: number
  outputCap?: number
  /** The size at which a compaction proved futile. */
  futileAt?: number
  recentSteps: string[]
  warnedOfLoop: boolean
  /** The model call at hand, over all its attempts. */
  call: { failures: number; overflowed: boolean; compacted: boolean; size?: CallSize; retryAt?: number }
  calls: CallProgress[]
}

const NEW_CALL: TurnProgress['call'] = { failures: 0, overflowed: false, compacted: false }

export function newTurn(id: string): TurnProgress {
  return {
    id,
    joined: [],
    phase: 'preparing',
    steps: 0,
    usage: NO_USAGE,
    resumes: 0,
    corrections: 0,
    fallback: 0,

    recentSteps: [],
    warnedOfLoop: false,
    call: NEW_CALL,
    calls: [],
  }
}

export function advanceTurn(before: TurnProgress, entry: Entry): TurnProgress {
  const turn = 'usage' in entry ? { ...before, usage: addUsage(before.usage, entry.usage) } : before
  switch (entry.type) {
    case 'message.joined':
      return { ...turn, joined: [...turn.joined, entry.id], recentSteps: [] }
    case 'turn.resumed':
      return { ...turn, resumes: turn.resumes + 1 }
    case 'turn.cancelling':
      return { ...turn, phase: 'cancelling' }
    case 'model.started': {
      const { tokens, limit, room } = entry
      return { ...turn, phase: 'calling', call: { ...turn.call, size: { tokens, limit, room } } }
    }
    case 'reply.ended':
      return afterReply(turn, entry)
    case 'reply.discarded':
      return afterFailure(turn, entry)
    case 'retry.granted':
      return { ...turn, phase: 'retrying', call: { ...turn.call, retryAt: entry.retryAt } }
    case 'compaction.delayed':
      return {
        ...turn,
        phase: 'retrying',
        call: { ...turn.call, failures: turn.call.failures + 1, retryAt: entry.retryAt },
      }
    case 'compaction.started':
      return turn.phase === 'retrying' ? { ...turn, phase: 'preparing' } : turn
    case 'compaction.retried':
      return { ...turn, phase: 'preparing' }
    case 'notice':
      return entry.reason === 'loop'
        ? { ...turn, warnedOfLoop: true }
        : { ...turn, corrections: turn.corrections + 1 }
    case 'tool.started':
      return withCall(turn, entry.callId, ({ safe }) => ({ status: 'started', hasBegun: safe }))
    case 'tool.suspended':
      return withCall(turn, entry.callId, ({ spent }) => ({ status: 'pending', spent: entry.spent ?? spent }))
    case 'tool.ended':
      return endStepIfDone(
        withCall({ ...turn, steps: turn.steps + (entry.steps ?? 0) }, entry.callId, () => ({
          status: 'ended',
          awaiting: [],
          print: entry.print,
        })),
      )
    case 'approval.requested':
      return withCall(turn, entry.via ?? entry.callId, ({ awaiting }) => ({
        awaiting: [...awaiting, entry.callId],
      }))
    case 'approval.answered': {
      const calls = turn.calls.map((call) => ({
        ...call,
        awaiting: call.awaiting.filter((id) => id !== entry.callId),
      }))
      return { ...turn, calls, resumes: 0 }
    }
    case 'compaction.ended':
      return afterCompaction(turn, entry)
    default:
      return turn
  }
}

function afterReply(turn: TurnProgress, { toolCalls = [] }: EntryOf<'reply.ended'>): TurnProgress {
  const calls = toolCalls.map(
    ({ callId, sandbox, safe }): CallProgress => ({
      callId,
      status: 'pending',
      sandbox: !!sandbox,
      safe: !!safe,
      awaiting: [],
    }),
  )
  const next = { ...turn, steps: turn.steps + 1, resumes: 0, call: NEW_CALL, calls }
  return calls.length > 0 ? { ...next, phase: 'tools', corrections: 0 } : { ...next, phase: 'preparing' }
}

function afterFailure(
  turn: TurnProgress,
  { error, next, retryAt }: EntryOf<'reply.discarded'>,
): TurnProgress {
  const call = { ...turn.call, failures: turn.call.failures + 1, retryAt }
  switch (next) {
    case 'retry':
      return {
        ...turn,
        phase: 'retrying',
        call,
        outputCap: error?.kind === 'output_cap' ? error.maxOutputTokens : turn.outputCap,
      }
    case 'compact':
      return { ...turn, phase: 'preparing', call: { ...turn.call, overflowed: true } }
    case 'fallback':
      return {
        ...turn,
        phase: 'preparing',
        call: NEW_CALL,
        fallback: turn.fallback + 1,
        outputCap: undefined,
      }
    case 'hook':
      return { ...turn, phase: 'failing', call }
    default:
      return turn
  }
}

function afterCompaction(turn: TurnProgress, entry: EntryOf<'compaction.ended'>): TurnProgress {
  const futileAt = entry.futile && entry.tokensAfter
  const next = wasApplied(entry)
    ? { ...turn, futileAt, resumes: 0, outputCap: undefined }
    : { ...turn, futileAt }
  if (entry.reason === 'background') return next
  const phase = entry.reason === 'overflow' && !wasApplied(entry) ? 'failing' : 'preparing'
  const failures = wasApplied(entry) ? 0 : turn.call.failures + (phase === 'failing' ? 1 : 0)
  return { ...next, phase, call: { ...turn.call, compacted: true, failures } }
}

function withCall(
  turn: TurnProgress,
  callId: string,
  change: (call: CallProgress) => Partial<CallProgress>,
): TurnProgress {
  return {
    ...turn,
    calls: turn.calls.map((call) => (call.callId === callId ? { ...call, ...change(call) } : call)),
  }
}

function endStepIfDone(turn: TurnProgress): TurnProgress {
  if (turn.phase !== 'tools' || turn.calls.some((call) => call.status !== 'ended')) return turn
  const recentSteps = rememberStep(turn.recentSteps, turn.calls)
  const warnedOfLoop = turn.warnedOfLoop && turn.recentSteps.includes(recentSteps.at(-1) ?? '')
  return { ...turn, phase: 'preparing', calls: [], recentSteps, warnedOfLoop }
}
