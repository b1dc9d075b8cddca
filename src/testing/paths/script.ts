import { isSummary } from '../../conversation/apply-compaction.js'
import type { Message } from '../../conversation/messages.js'
import type { CompactionPlan } from '../../conversation/records.js'
import type { Measurement, TurnSettings } from '../../machines/types.js'

// What the derivation of paths and the driver must agree on.

export const WINDOW = 1_000_000
export const LIMIT = 900_000
export const BACKGROUND_AT = 500_000

/** Small enough that a short path reaches each limit. */
export const SETTINGS: TurnSettings = {
  limits: { steps: 7, tokens: 5 * WINDOW },
  retry: { attempts: 2, baseMs: 0, maxWaitMs: 0 },
  fallbacks: 1,
  autoCompaction: true,
}

const SIZES = {
  small: 100,
  'past the background line': 600_000,
  'over the limit': 950_000,
  'over the window': 1_100_000,
}

/** A measurement as it would be for a request of another size. */
export function resized(measurement: Measurement, tokens: number): Measurement {
  const misfit = {
    code: 'compaction_failed',
    message: 'The path made the request larger than the window.',
  } as const
  return { ...measurement, tokens, hasPast: true, misfit: tokens > WINDOW ? misfit : undefined }
}

/** Keeps the latest step and its turn's request, so that there is always a plan. */
export function cutAtLatestStep(messages: readonly Message[]): CompactionPlan {
  const kept = messages.filter((message) => !isSummary(message))
  const request = kept.findLast((message) => message.role === 'user' && !message.kind)
  return { cut: kept.findLast(({ role }) => role !== 'tool')?.seq, keep: request ? [request.seq] : [] }
}

/** The kinds of call that the machine tells apart. */
export const CALL_KINDS = {
  plain: { safe: false, sandbox: false, approval: false },
  safe: { safe: true, sandbox: false, approval: false },
  guarded: { safe: false, sandbox: false, approval: true },
  sandbox: { safe: false, sandbox: true, approval: false },
}

export type CallKind = keyof typeof CALL_KINDS

/** A reply of the model. */
export interface Reply {
  calls?: CallKind[]
  /** The call and its result are the same each time. */
  repeats?: true
  cutOff?: true
  usage?: { inputTokens: number; outputTokens: number }
}

export type Failure = 'overflow' | 'transient' | 'fatal'

export type SummaryWord = 'ok' | 'transient' | 'fatal'

/** Something that the app, the model, a tool or the process does. */
export type Move =
  | { type: 'send'; mode: 'queue' | 'steer' | 'interrupt' }
  | { type: 'cancel'; queued?: true }
  | { type: 'answer'; approved: boolean }
  | { type: 'compact' | 'compactNext' | 'setModel' | 'close' | 'unload' | 'endTool' }
  | { type: 'restart'; snapshot: boolean }
  | { type: 'measure'; tokens?: number }
  | { type: 'reply'; reply: Reply }
  | { type: 'fail'; failure: Failure }
  | { type: 'verdict'; retry: boolean }
  | { type: 'summary'; actor: 'compact' | 'summarize'; outcome: SummaryWord }
  | { type: 'pass'; actor: 'waitUntil' | 'abortTools' | 'commit' }

const reply = (given: Reply): Move => ({ type: 'reply', reply: given })

/** Every move, by the words that a path's story has for it. */
export const MOVES = {
  'the user sends': { type: 'send', mode: 'queue' },
  'the user steers': { type: 'send', mode: 'steer' },
  'the user interrupts': { type: 'send', mode: 'interrupt' },
  'the user cancels': { type: 'cancel' },
  'the user withdraws a message': { type: 'cancel', queued: true },
  'the user approves': { type: 'answer', approved: true },
  'the user denies': { type: 'answer', approved: false },
  'the app compacts': { type: 'compact' },
  'the app asks for a compaction': { type: 'compactNext' },
  'the app changes the model': { type: 'setModel' },
  'the harness closes': { type: 'close' },
  'the session unloads and loads': { type: 'unload' },
  'the process restarts': { type: 'restart', snapshot: true },
  'the process restarts with no snapshot': { type: 'restart', snapshot: false },
  'the request is small': { type: 'measure', tokens: SIZES.small },
  'the request is past the background line': { type: 'measure', tokens: SIZES['past the background line'] },
  'the request is over the limit': { type: 'measure', tokens: SIZES['over the limit'] },
  'the request is over the window': { type: 'measure', tokens: SIZES['over the window'] },
  'measuring fails': { type: 'measure' },
  'the model answers': reply({}),
  'the model answers past the limit': reply({
    usage: { inputTokens: SIZES['over the limit'], outputTokens: 1 },
  }),
  'the reply is cut off': reply({ cutOff: true }),
  'the model calls a tool': reply({ calls: ['plain'] }),
  'the model calls a safe tool': reply({ calls: ['safe'] }),
  'the model calls a guarded tool': reply({ calls: ['guarded'] }),
  'the model calls a guarded tool and another': reply({ calls: ['guarded', 'plain'] }),
  'the model calls two tools': reply({ calls: ['plain', 'safe'] }),
  'the model calls a sandbox tool': reply({ calls: ['sandbox'] }),
  'the model calls two sandbox tools': reply({ calls: ['sandbox', 'sandbox'] }),
  'the model repeats a call': reply({ calls: ['sandbox'], repeats: true }),
  'the model spends the budget': reply({
    calls: ['sandbox'],
    usage: { inputTokens: 1, outputTokens: 6 * WINDOW },
  }),
  'the context overflows': { type: 'fail', failure: 'overflow' },
  'the server is busy': { type: 'fail', failure: 'transient' },
  'the server refuses': { type: 'fail', failure: 'fatal' },
  'onModelError retries': { type: 'verdict', retry: true },
  'onModelError gives up': { type: 'verdict', retry: false },
  'the wait ends': { type: 'pass', actor: 'waitUntil' },
  'a tool ends': { type: 'endTool' },
  'the tools stop': { type: 'pass', actor: 'abortTools' },
  'the compaction succeeds': { type: 'summary', actor: 'compact', outcome: 'ok' },
  'the compaction fails': { type: 'summary', actor: 'compact', outcome: 'fatal' },
  'the summary model is busy': { type: 'summary', actor: 'compact', outcome: 'transient' },
  'the background summary is ready': { type: 'summary', actor: 'summarize', outcome: 'ok' },
  'the background summary fails': { type: 'summary', actor: 'summarize', outcome: 'fatal' },
  'the result is synced': { type: 'pass', actor: 'commit' },
} satisfies Record<string, Move>

/** The words for one move of a path. */
export type MoveName = keyof typeof MOVES

/** Every path starts after one ordinary turn, so that there is something to compact. */
export const PRELUDE: MoveName[] = [
  'the user sends',
  'the request is small',
  'the model answers',
  'the result is synced',
]
