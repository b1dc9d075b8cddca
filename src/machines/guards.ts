import type { ModelFailure } from '../conversation/errors.js'
import { wasApplied } from '../conversation/records.js'
import { countRepeats, REPEATS_TO_STOP, REPEATS_TO_WARN } from '../conversation/repeats.js'
import { waitsForApproval } from '../conversation/standing.js'
import { totalTokens } from '../conversation/usage.js'
import { failedAttempt, type Moment, outputOf, sent } from './payloads.js'
import { MAX_CORRECTIONS, MAX_RESUMES } from './settings.js'
import type { FailedAttempt, TurnContext, TurnEvent } from './types.js'

type Guard = (moment: Moment) => boolean

const phaseIs =
  (phase: NonNullable<TurnContext['turn']>['phase']): Guard =>
  ({ context }) =>
    context.turn?.phase === phase

const hasSteering: Guard = ({ context }) => context.queue.some(({ mode }) => mode === 'steer')

const isCrashLooping: Guard = ({ context: { turn } }) =>
  !!turn && !waitsForApproval(turn) && turn.resumes >= MAX_RESUMES

const endedOverLimit: Guard = ({ context: { turn, lastReply, settings } }) =>
  !turn && settings.autoCompaction && !!lastReply && lastReply.tokens > lastReply.limit

function isOverLimit(moment: Moment): boolean {
  const { tokens, limit } = outputOf(moment, 'measure')
  return moment.context.settings.autoCompaction && tokens > limit
}

function isOverWindow(moment: Moment): boolean {
  const { tokens, window } = outputOf(moment, 'measure')
  return moment.context.settings.autoCompaction && tokens > window
}

/** After a futile compaction, another waits until the context has grown by half the limit. */
function isWorthTrying(moment: Moment): boolean {
  const { tokens, limit } = outputOf(moment, 'measure')
  const futileAt = moment.context.turn?.futileAt
  return futileAt === undefined || tokens > futileAt + limit / 2
}

function canRetry({ turn, settings: { retry } }: TurnContext, failure: ModelFailure): boolean {
  if (!turn || turn.call.failures + 1 >= retry.attempts) return false
  return (
    failure.kind === 'output_cap' ||
    (failure.kind === 'transient' && (failure.retryAfterMs ?? 0) <= retry.maxWaitMs)
  )
}

const canFallBack = ({ turn, settings }: TurnContext, failure: ModelFailure): boolean =>
  !!turn && failure.kind !== 'overflow' && turn.fallback < settings.fallbacks

/** Why a compaction threw, if the turn cannot go on without it. A call that fits is never stalled by one. */
function blockingSetback(moment: Moment): FailedAttempt | undefined {
  const { setback, reason } = outputOf(moment, 'compact')
  return reason === 'overflow' || !setback?.fits ? setback : undefined
}

/** Messages, and the routing of a resumed session. */
const session = {
  hasTurn: ({ context }) => !!context.turn,
  hasQueuedMessage: (moment) => {
    const { queue, turn, compacting } = moment.context
    return queue.length > 0 && !turn && !compacting && !endedOverLimit(moment)
  },
  hasSteering,
  interruptsTurn: (moment) => !!moment.context.turn && sent(moment, 'message').mode === 'interrupt',
  concernsTurn: (moment) => [undefined, moment.context.turn?.id].includes(sent(moment, 'cancel').id),
  concernsQueuedMessage: (moment) => moment.context.queue.some(({ id }) => id === sent(moment, 'cancel').id),
  isCrashLooping,
  mayResume: (moment) => !isCrashLooping(moment),
  wasCompacting: ({ context }) => !!context.compacting,
  wasCalling: phaseIs('calling'),
  wasRetrying: phaseIs('retrying'),
  wasFailing: phaseIs('failing'),
  wasUsingTools: phaseIs('tools'),
  wasCancelling: phaseIs('cancelling'),
} satisfies Record<string, Guard>

const limits = {
  isOutOfSteps: ({ context: { turn, settings } }) => !!turn && turn.steps >= settings.limits.steps,
  isOverBudget: ({ context: { turn, settings } }) => {
    const { tokens = Infinity, cost = Infinity } = settings.limits
    return !!turn && (totalTokens(turn.usage) >= tokens || (turn.usage.cost ?? 0) >= cost)
  },
  isLooping: ({ context: { turn } }) =>
    !!turn?.warnedOfLoop && countRepeats(turn.recentSteps) >= REPEATS_TO_STOP,
  startsToLoop: ({ context: { turn } }) =>
    !!turn && !turn.warnedOfLoop && countRepeats(turn.recentSteps) >= REPEATS_TO_WARN,
} satisfies Record<string, Guard>

const compaction = {
  summaryIsStale: (moment) => {
    const { model, summary: ready } = outputOf(moment, 'measure')
    const { summary } = moment.context
    return !!summary && (summary.model !== model || !!ready?.stale)
  },
  // At the first call of a later turn, or at any call that would otherwise have to compact.
  summaryIsDue: (moment) => {
    const { summary, turn, compactNext } = moment.context
    if (summary?.status !== 'ready' || !turn || compactNext) return false
    return isOverLimit(moment) || (summary.turnId !== turn.id && turn.steps === 0 && !turn.call.compacted)
  },
  // The summary became ready while the request was being measured.
  missedSummary: (moment) =>
    moment.context.summary?.status === 'ready' && !outputOf(moment, 'measure').summary,
  compactionWasAsked: ({ context }) => context.compactNext,
  mustAwaitSummary: (moment) => moment.context.summary?.status === 'running' && isOverLimit(moment),
  mustCompact: (moment) =>
    !moment.context.turn?.call.compacted &&
    (isOverWindow(moment) || (isOverLimit(moment) && isWorthTrying(moment))),
  // After an overflow the provider has the last word, so that `onModelError` hears of it.
  cannotFit: (moment) => isOverWindow(moment) && !moment.context.turn?.call.overflowed,
  shouldStartSummary: (moment) => {
    const { tokens, backgroundAt = Infinity, hasPast } = outputOf(moment, 'measure')
    const { summary, settings, turn } = moment.context
    return (
      settings.autoCompaction &&
      tokens > backgroundAt &&
      hasPast &&
      !summary &&
      !turn?.call.compacted &&
      isWorthTrying(moment)
    )
  },
  mustRetryCompaction: (moment) => {
    const setback = blockingSetback(moment)
    return !!setback && canRetry(moment.context, setback.failure)
  },
  summaryNeedsFallback: (moment) => {
    const setback = blockingSetback(moment)
    return !!setback?.model && canFallBack(moment.context, setback.failure)
  },
  overflowRemains: (moment) =>
    moment.context.compacting === 'overflow' && !wasApplied(outputOf(moment, 'compact')),
  endedOverLimit,
  summaryRuns: ({ context }) => context.summary?.status === 'running',
  summaryHasEnded: ({ context }) => context.summary?.status !== 'running',
  summarySucceeded: (moment) => outputOf(moment, 'summarize').type === 'summary.ready',
  summaryIsReady: ({ context }) => context.summary?.status === 'ready',
  summaryIsGone: ({ context }) => context.summary?.status !== 'ready',
} satisfies Record<string, Guard>

const model = {
  replyHasToolCalls: (moment) => !!outputOf(moment, 'callModel').reply.toolCalls,
  replyIsFlawed: (moment) => !!outputOf(moment, 'callModel').flaw,
  replyCanBeMended: (moment) =>
    !!outputOf(moment, 'callModel').flaw && (moment.context.turn?.corrections ?? 0) < MAX_CORRECTIONS,
  isFirstOverflow: (moment) =>
    ['overflow', 'too_large'].includes(failedAttempt(moment).failure.kind) &&
    !moment.context.turn?.call.overflowed,
  canRetry: (moment) => canRetry(moment.context, failedAttempt(moment).failure),
  hasFallback: (moment) => canFallBack(moment.context, failedAttempt(moment).failure),
  hookSaysRetry: (moment) => outputOf(moment, 'askErrorHook').retry,
} satisfies Record<string, Guard>

const tools = {
  allCallsEnded: phaseIs('preparing'),
  outcomesEndStep: (moment) =>
    outputOf(moment, 'runTools').filter(({ type }) => type === 'tool.ended').length ===
    moment.context.turn?.calls.filter(({ status }) => status !== 'ended').length,
  onlyApprovalsRemain: ({ context }) => waitsForApproval(context.turn),
  isOpenApproval: (moment) =>
    !!moment.context.turn?.calls.some(({ awaiting }) => awaiting.includes(sent(moment, 'answer').callId)),
} satisfies Record<string, Guard>

const all = { ...session, ...limits, ...compaction, ...model, ...tools }

export const guards: Record<
  keyof typeof all,
  (moment: { context: TurnContext; event: TurnEvent }) => boolean
> = all
