import type { TurnError } from '../conversation/errors.js'
import type { CompactionReason, Entry, Recovery } from '../conversation/records.js'
import { REPEATS_TO_STOP, REPEATS_TO_WARN } from '../conversation/repeats.js'
import { startableCalls, startedCalls, usageSoFar, waitsForApproval } from '../conversation/standing.js'
import { NO_USAGE, totalTokens } from '../conversation/usage.js'
import { failedAttempt, type Moment, outputOf, sent } from './payloads.js'
import { backoffMs, MAX_RESUMES } from './settings.js'
import type { FailedAttempt, TurnContext } from './types.js'

/** Every action of the machine is a list of entries for the log. */
type Action = (moment: Moment) => Entry[]

const OUTCOME_UNKNOWN =
  'This call was interrupted, so its outcome is unknown: it may have taken effect, in whole or in part. Check before you repeat it.'
const NEVER_RAN = 'The turn was cancelled before this call ran.'
const LOOP_WARNING = `You have made the same call with the same result ${REPEATS_TO_WARN} times. Try something else, or say what blocks you. The turn will be stopped if this goes on.`

const errorResult = (callId: string, content: string): Entry => ({
  type: 'tool.ended',
  callId,
  content,
  isError: true,
})

/** However a turn ends, it leaves no call without a result and no compaction without a report. */
function endTurn(
  { turn, compacting }: TurnContext,
  status: 'completed' | 'failed' | 'cancelled',
  error?: TurnError,
): Entry[] {
  const results = (turn?.calls ?? [])
    .filter((call) => call.status !== 'ended')
    .map(({ callId, status, hasBegun, spent }) => ({
      ...errorResult(callId, status === 'started' || hasBegun ? OUTCOME_UNKNOWN : NEVER_RAN),
      ...(spent && { usage: spent }),
    }))
  const report: Entry[] = compacting
    ? [
        {
          type: 'compaction.ended',
          reason: compacting,
          tokensBefore: 0,
          tokensAfter: 0,
          error: error?.message ?? 'It was cancelled.',
        },
      ]
    : []
  const ending: Entry[] = turn
    ? [{ type: 'turn.ended', status, usage: usageSoFar(turn), ...(error && { error }) }]
    : []
  return [...results, ...report, ...ending]
}

const fail = (context: TurnContext, { code, message }: TurnError): Entry[] =>
  endTurn(context, 'failed', { code, message })

const startCompaction =
  (reason: CompactionReason): Action =>
  () => [{ type: 'compaction.started', reason }]

function endSummary(
  { summary }: TurnContext,
  outcome: { stale: true } | { tokensBefore: number; tokensAfter: number },
): Entry[] {
  const tokens = summary?.tokens ?? 0
  return [
    { type: 'compaction.ended', reason: 'background', tokensBefore: tokens, tokensAfter: tokens, ...outcome },
  ]
}

function discardReply({ model, failure }: FailedAttempt, next: Recovery, retryAt?: number): Entry[] {
  return [{ type: 'reply.discarded', model, error: failure, next, retryAt }]
}

function retryTime({ turn, settings }: TurnContext, { failure, now, jitter }: FailedAttempt): number {
  if (failure.kind === 'output_cap') return now
  const asked = (failure.kind === 'transient' && failure.retryAfterMs) || 0
  return now + Math.max(asked, backoffMs(settings.retry, turn?.call.failures ?? 0, jitter))
}

const messages = {
  recordNote: (moment) => [sent(moment, 'note').entry],
  queueMessage: (moment) => {
    const { id, content, mode } = sent(moment, 'message')
    return [{ type: 'message.received', id, content, mode }]
  },
  withdrawMessage: (moment) => [{ type: 'message.withdrawn', id: sent(moment, 'cancel').id ?? '' }],
  startTurn: ({ context }) => context.queue.slice(0, 1).map(({ id }) => ({ type: 'turn.started', id })),
  joinSteering: ({ context }) =>
    context.queue.filter(({ mode }) => mode === 'steer').map(({ id }) => ({ type: 'message.joined', id })),
  warnOfLoop: () => [{ type: 'notice', reason: 'loop', text: LOOP_WARNING }],
  // The replay rules: a started call runs again only if it is safe to.
  recordResume: ({ context: { turn } }) => {
    if (!turn || waitsForApproval(turn)) return []
    const cutOff: Entry[] = turn.phase === 'calling' ? [{ type: 'reply.discarded' }] : []
    const calls = startedCalls(turn).map(
      ({ callId, safe }): Entry =>
        safe ? { type: 'tool.suspended', callId } : errorResult(callId, OUTCOME_UNKNOWN),
    )
    return [{ type: 'turn.resumed' }, ...cutOff, ...calls]
  },
} satisfies Record<string, Action>

const model = {
  startModelCall: (moment) => {
    const { tokens, limit, room } = outputOf(moment, 'measure')
    return [{ type: 'model.started', tokens, limit, room }]
  },
  repeatModelCall: ({ context: { turn } }) =>
    turn?.call.size ? [{ type: 'model.started', ...turn.call.size }] : [],
  recordReply: (moment) => {
    const { reply, holds } = outputOf(moment, 'callModel')
    return [reply, ...holds]
  },
  askForCorrection: (moment) => [
    { type: 'notice', reason: 'correction', text: outputOf(moment, 'callModel').flaw?.correction ?? '' },
  ],
  noteOverflow: (moment) => discardReply(failedAttempt(moment), 'compact'),
  scheduleRetry: (moment) => {
    const attempt = failedAttempt(moment)
    return discardReply(attempt, 'retry', retryTime(moment.context, attempt))
  },
  useFallback: (moment) => discardReply(failedAttempt(moment), 'fallback'),
  noteFailure: (moment) => discardReply(failedAttempt(moment), 'hook'),
  grantRetry: (moment) => [
    { type: 'retry.granted', retryAt: retryTime(moment.context, outputOf(moment, 'askErrorHook')) },
  ],
} satisfies Record<string, Action>

const tools = {
  startCalls: ({ context }) =>
    startableCalls(context.turn).map(({ callId, safe }) => ({
      type: 'tool.started',
      callId,
      ...(safe && { safe }),
    })),
  recordOutcomes: (moment) => outputOf(moment, 'runTools'),
  recordAnswer: (moment) => {
    const { callId, approved, reason } = sent(moment, 'answer')
    const answered: Entry = { type: 'approval.answered', callId, approved, reason }
    // The denial of a subagent's call goes to the subagent.
    if (approved || !moment.context.turn?.calls.some((call) => call.callId === callId)) return [answered]
    return [
      answered,
      errorResult(
        callId,
        `The user denied this call, so it did not run.${reason ? ` Reason: ${reason}` : ''}`,
      ),
    ]
  },
  startCancelling: () => [{ type: 'turn.cancelling' }],
} satisfies Record<string, Action>

const compaction = {
  compactForThreshold: (moment) => [
    { type: 'compaction.started', reason: 'threshold', tokens: outputOf(moment, 'measure').tokens },
  ],
  compactForOverflow: startCompaction('overflow'),
  compactAfterTurn: startCompaction('after-turn'),
  compactAsAsked: startCompaction('manual'),
  recordCompaction: (moment) => {
    const { setback: _, ...entry } = outputOf(moment, 'compact')
    return [entry]
  },
  delayCompaction: (moment) => {
    const { setback, error = '', usage } = outputOf(moment, 'compact')
    return [
      {
        type: 'compaction.delayed',
        error,
        usage,
        retryAt: retryTime(moment.context, setback as FailedAttempt),
      },
    ]
  },
  useFallbackToCompact: (moment) =>
    discardReply(outputOf(moment, 'compact').setback as FailedAttempt, 'fallback'),
  retryCompaction: () => [{ type: 'compaction.retried' }],
  startSummary: (moment) => {
    const { tokens, model } = outputOf(moment, 'measure')
    return [{ type: 'compaction.started', reason: 'background', tokens, model }]
  },
  noteWait: (moment) => {
    const { tokens, limit } = outputOf(moment, 'measure')
    return [{ type: 'summary.awaited', tokens, limit }]
  },
  recordSummary: (moment) => [outputOf(moment, 'summarize')],
  applySummary: (moment) => {
    const { tokens, summary } = outputOf(moment, 'measure')
    return endSummary(moment.context, { tokensBefore: tokens, tokensAfter: summary?.tokensAfter ?? tokens })
  },
  dropSummary: ({ context }) => endSummary(context, { stale: true }),
} satisfies Record<string, Action>

const endings = {
  completeTurn: ({ context }) => endTurn(context, 'completed'),
  cancelTurn: ({ context }) => endTurn(context, 'cancelled'),
  failWithError: (moment) => fail(moment.context, failedAttempt(moment).failure),
  failWithModelError: (moment) => fail(moment.context, outputOf(moment, 'askErrorHook').failure),
  failWithFlaw: (moment) => fail(moment.context, outputOf(moment, 'callModel').flaw?.error as TurnError),
  failToFit: (moment) => fail(moment.context, outputOf(moment, 'measure').misfit as TurnError),
  failOnSteps: ({ context }) =>
    fail(context, {
      code: 'step_limit',
      message: `The turn reached its limit of ${context.settings.limits.steps} steps. Send a message to go on, or raise limits.steps.`,
    }),
  failOnBudget: ({ context }) => {
    const usage = context.turn?.usage ?? NO_USAGE
    const spent = `${totalTokens(usage)} tokens${usage.cost === undefined ? '' : ` and $${usage.cost.toFixed(4)}`}`
    return fail(context, {
      code: 'budget',
      message: `The turn has used up its budget, with ${spent}. Send a message to go on, or raise limits.tokens or limits.cost.`,
    })
  },
  failOnLoop: ({ context }) =>
    fail(context, {
      code: 'loop_detected',
      message: `The model repeated the same calls with the same results ${REPEATS_TO_STOP} times, despite a warning. Send a message that points it elsewhere.`,
    }),
  failOnCrashLoop: ({ context }) =>
    fail(context, {
      code: 'crash_loop',
      message: `The turn was resumed ${MAX_RESUMES} times with no progress. Find what stops the process, then send the message again.`,
    }),
} satisfies Record<string, Action>

export const entriesOf = { ...messages, ...model, ...tools, ...compaction, ...endings }
