import type { ModelFailure, TurnError } from '../conversation/errors.js'
import type { Content } from '../conversation/messages.js'
import type { Progress } from '../conversation/progress.js'
import type { CallSize, CompactionReason, Entry, EntryOf, SendMode } from '../conversation/records.js'

/** The agent's options that the guards go by. */
export interface TurnSettings {
  limits: { steps: number; tokens?: number; cost?: number }
  retry: { attempts: number; baseMs: number; maxWaitMs: number }
  fallbacks: number
  autoCompaction: boolean
}

/** Ids, counts and limits. All but `settings` follows from the log. */
export interface TurnContext extends Progress {
  settings: TurnSettings
}

/** What the machine starts from. With neither member, it is a new session with the default settings. */
export interface TurnInput {
  progress?: Progress
  settings?: TurnSettings
}

/** What can be sent to the machine. */
export type TurnEvent =
  | { type: 'message'; id: string; content: Content; mode: SendMode }
  /** With an `id`, it concerns that message only. */
  | { type: 'cancel'; id?: string }
  | { type: 'answer'; callId: string; approved: boolean; reason?: string }
  | { type: 'compact' }
  /** A record that changes no state. */
  | { type: 'note'; entry: Entry }
  /** Sent once after the log is opened. */
  | { type: 'resume' }
  /** The log is opened again after the session was unloaded. Another owner may have added to it. */
  | { type: 'reload'; progress: Progress }
  | { type: 'close' }

/** What `measure` finds of the next request. */
export interface Measurement extends CallSize {
  /** The turn's model, as `modelKey` gives it. */
  model: string
  window: number
  backgroundAt?: number
  /** There is more in the context than the latest step. */
  hasPast: boolean
  /** Given if the request is larger than the window: why compaction has not made it fit. */
  misfit?: TurnError
  /** Given while a background summary is ready. */
  summary?: { stale: boolean; tokensAfter: number }
}

/** What `callModel` gives for a whole reply. */
export interface ReplyOutput {
  reply: EntryOf<'reply.ended'>
  /** The results of calls that cannot run, and the requests of those that need approval. */
  holds: EntryOf<'tool.ended' | 'approval.requested'>[]
  /** Why a reply with no calls cannot stand as the answer, and what to tell the model. */
  flaw?: { error: TurnError; correction: string }
}

/** What `callModel` rejects with. The time and the chance come with it, so that the machine stays pure. */
export interface FailedAttempt {
  model?: string
  failure: ModelFailure
  now: number
  /** From 0 to 1. */
  jitter: number
}

/** What the app's `onModelError` said. */
export interface Verdict extends FailedAttempt {
  retry: boolean
}

/** What became of started calls. */
export type ToolOutcome = EntryOf<'tool.ended' | 'tool.suspended' | 'approval.requested'>

/** `setback` is why it threw, and whether the request fits the window all the same. It has a `model` if the turn's own failed. */
export type CompactionOutcome = EntryOf<'compaction.ended'> & { setback?: FailedAttempt & { fits: boolean } }

/** What `summarize` gives: a plan for later, or the report of a failure. */
export type SummaryOutcome = EntryOf<'summary.ready' | 'compaction.ended'>

/** The input and output of each actor, for those who `provide` their own. */
export interface TurnActors {
  measure: { input: undefined; output: Measurement }
  callModel: { input: undefined; output: ReplyOutput }
  waitUntil: { input: { deadline: number }; output: undefined }
  askErrorHook: { input: { attempt: number }; output: Verdict }
  runTools: { input: { callIds: string[] }; output: ToolOutcome[] }
  abortTools: { input: { callIds: string[] }; output: ToolOutcome[] }
  drainTools: { input: { callIds: string[] }; output: ToolOutcome[] }
  compact: { input: { reason: CompactionReason }; output: CompactionOutcome }
  summarize: { input: undefined; output: SummaryOutcome }
  commit: { input: undefined; output: undefined }
}
