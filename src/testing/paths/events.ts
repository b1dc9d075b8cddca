import type { AnyEventObject } from 'xstate'
import { isOvertaken } from '../../conversation/apply-compaction.js'
import type { ModelFailure } from '../../conversation/errors.js'
import type { LogState } from '../../conversation/log-state.js'
import type { CompactionReason, PlannedCall } from '../../conversation/records.js'
import { startedCalls } from '../../conversation/standing.js'
import { NO_USAGE } from '../../conversation/usage.js'
import type { Measurement, ReplyOutput, ToolOutcome, TurnActors } from '../../machines/types.js'
import {
  BACKGROUND_AT,
  CALL_KINDS,
  cutAtLatestStep,
  LIMIT,
  type Move,
  type Reply,
  resized,
  type SummaryWord,
  WINDOW,
} from './script.js'

/** What the derivation knows when it asks what a move would mean. */
export interface Situation {
  log: LogState
  /** The log when the running `measure` began. */
  measured: LogState
  /** The actors that the machine has invoked. */
  actors: readonly string[]
}

const done = <Name extends keyof TurnActors>(
  actor: Name,
  output: TurnActors[Name]['output'],
): AnyEventObject => ({
  type: `xstate.done.actor.${actor}`,
  output,
})

export const nextMessageId = ({ seq }: LogState): string => `message-${seq + 1}`
export const firstApproval = ({ progress }: LogState): string | undefined =>
  progress.turn?.calls.flatMap(({ awaiting }) => awaiting)[0]

/** The event that a move is to the machine, as the real actors would give it. `undefined` if it cannot happen now. */
export function eventOf(move: Move, { log, measured, actors }: Situation): AnyEventObject | undefined {
  const { turn, queue, compacting, summary } = log.progress
  const from = (actor: keyof TurnActors, event: () => AnyEventObject) =>
    actors.includes(actor) ? event() : undefined
  switch (move.type) {
    case 'send':
      return { type: 'message', id: nextMessageId(log), content: 'Hi', mode: move.mode }
    case 'cancel':
      return move.queued ? queue[0] && { type: 'cancel', id: queue[0].id } : { type: 'cancel' }
    case 'answer':
      return firstApproval(log)
        ? { type: 'answer', callId: firstApproval(log), approved: move.approved }
        : undefined
    case 'compact':
      return turn || compacting || actors.includes('commit') ? undefined : { type: 'compact' }
    case 'compactNext':
      return { type: 'note', entry: { type: 'compaction.requested' } }
    case 'setModel':
      return {
        type: 'note',
        entry: { type: 'model.changed', model: { id: 'other', api: 'chat', contextWindow: WINDOW } },
      }
    case 'close':
      return { type: 'close' }
    case 'unload':
      return actors.length === 0 && summary?.status !== 'running'
        ? { type: 'reload', progress: log.progress }
        : undefined
    case 'restart':
      return { type: 'resume' }
    case 'measure':
      return from('measure', () =>
        move.tokens
          ? done('measure', resized(measure(measured), move.tokens))
          : { type: 'xstate.error.actor.measure', error: new Error() },
      )
    case 'reply':
      return from('callModel', () => done('callModel', replyOutput(move.reply, log)))
    case 'fail':
      return from('callModel', () => ({ type: 'xstate.error.actor.callModel', error: attempt(move.failure) }))
    case 'verdict':
      return from('askErrorHook', () => done('askErrorHook', { ...attempt('fatal'), retry: move.retry }))
    case 'endTool': {
      const actor = actors.includes('drainTools') ? 'drainTools' : 'runTools'
      const outcomes = startedCalls(turn).map(({ callId }) => resultOf(callId, log))
      return outcomes[0] && from(actor, () => done(actor, outcomes.slice(0, 1)))
    }
    case 'summary':
      return from(move.actor, () =>
        summaryEvent(move.actor === 'compact' ? (compacting ?? 'manual') : 'background', move.outcome, log),
      )
    case 'pass': {
      const outcomes =
        move.actor === 'abortTools'
          ? startedCalls(turn).map(({ callId }) => resultOf(callId, log))
          : undefined
      return from(move.actor, () => done(move.actor, outcomes))
    }
  }
}

function measure({ conversation }: LogState): Measurement {
  const plan = conversation.background?.plan
  const summary = plan && { stale: isOvertaken(conversation, plan), tokensAfter: 1 }
  const model = conversation.turnModel?.id ?? 'scripted'
  return {
    model,
    tokens: 0,
    room: 1,
    window: WINDOW,
    limit: LIMIT,
    backgroundAt: BACKGROUND_AT,
    hasPast: true,
    summary,
  }
}

function replyOutput({ calls = [], repeats, cutOff, usage }: Reply, { seq }: LogState): ReplyOutput {
  const toolCalls = calls.map((name, index): PlannedCall => {
    const { safe, sandbox } = CALL_KINDS[name]
    return {
      callId: `${seq}.${index}`,
      name,
      arguments: repeats ? 'same' : `${seq}.${index}`,
      safe: safe || undefined,
      sandbox: sandbox || undefined,
    }
  })
  return {
    reply: {
      type: 'reply.ended',
      model: 'scripted',
      text: 'Hello',
      toolCalls: calls.length > 0 ? toolCalls : undefined,
      usage: usage && { ...NO_USAGE, ...usage },
      tokens: usage?.inputTokens,
    },
    holds: toolCalls
      .filter(({ name }) => name === 'guarded')
      .map(({ callId, name }) => ({ type: 'approval.requested', callId, name, input: {} })),
    flaw: cutOff && { error: { code: 'model_error', message: '' }, correction: 'Go on' },
  }
}

const attempt = (kind: ModelFailure['kind']) => ({
  failure: { kind, code: 'model_error', message: '' } as ModelFailure,
  now: 0,
  jitter: 0,
})

function resultOf(callId: string, { conversation }: LogState): ToolOutcome {
  const print = conversation.step?.reply?.toolCalls?.find((call) => call.callId === callId)?.arguments
  return { type: 'tool.ended', callId, content: 'ok', print }
}

function summaryEvent(
  reason: CompactionReason,
  word: SummaryWord,
  { conversation, seq }: LogState,
): AnyEventObject {
  const report = { type: 'compaction.ended', reason, tokensBefore: 2, tokensAfter: 1 } as const
  const outcome =
    word === 'ok'
      ? undefined
      : { ...report, error: 'It failed.', setback: { ...attempt(word), fits: true, model: 'scripted' } }
  const plan = { ...cutAtLatestStep(conversation.messages), summary: `As of ${seq}` }
  return reason === 'background'
    ? done('summarize', outcome ?? { type: 'summary.ready', plan })
    : done('compact', outcome ?? { ...report, plan })
}
