import type { ModelFailure, TurnError } from './errors.js'
import type { AppJson, Content, Json, ProviderState, Todo, ToolCall } from './messages.js'
import type { ModelRef } from './model-ref.js'
import type { Usage } from './usage.js'

/** How a message meets a running turn: after it, inside it, or instead of it. */
export type SendMode = 'queue' | 'steer' | 'interrupt'

/** A call that waits for a person. */
export interface Approval {
  callId: string
  name: string
  input: Json
}

/** How a turn ended, or that it waits for approvals. */
export interface TurnResult<Output = unknown> {
  status: 'completed' | 'failed' | 'cancelled' | 'waiting'
  text: string
  usage: Usage
  error?: TurnError
  approvals?: Approval[]
  /** The checked answer of an agent with an `output` schema. */
  output?: Output
}

/** Why a compaction ran. */
export type CompactionReason = 'threshold' | 'after-turn' | 'overflow' | 'manual' | 'background'

/** What became of a compaction. It applied unless it is `stale` or has an `error`. */
export interface CompactionReport {
  reason: CompactionReason
  tokensBefore: number
  tokensAfter: number
  stale?: true
  error?: string
}

/** A change to the context. Messages are named by `seq`, so it holds as the conversation grows. */
export interface CompactionPlan {
  /** The first message to keep. It must not be a tool result. */
  cut?: number
  /** Messages before the cut to keep as well. */
  keep?: number[]
  /** Stands for what is cut, and replaces the earlier summary. */
  summary?: string
  /** New text for messages that stay. The messages of one app record share a `seq`, and `callId` picks one result. */
  rewrite?: { seq: number; callId?: string; content: string }[]
  /** Replies that stay, without the arguments of their calls. */
  clearArguments?: number[]
}

/** A record of the app's own. */
export type AppRecord = { type: `app.${string}`; [key: string]: AppJson }

/** A call, with what the machine needs to schedule and to resume it. */
export interface PlannedCall extends ToolCall {
  sandbox?: true
  safe?: true
}

/** The sizes, in tokens, that a model call was made with. */
export interface CallSize {
  tokens: number
  limit: number
  /** What is left of the window for the reply. */
  room: number
}

/** What a finished call leaves in the log. */
export interface CallResult {
  callId: string
  content: Content
  isError?: true
  /** Equal for calls with the same name, arguments and result. */
  print?: string
  reads?: Record<string, string>
  todos?: Todo[]
  jobs?: string[]
  /** What a subagent spent. */
  usage?: Usage
  steps?: number
}

/** What the model call after a failed one waits for. */
export type Recovery = 'retry' | 'compact' | 'fallback' | 'hook'

/** Everything that can happen to a session. */
export type Entry =
  | { type: 'message.received'; id: string; content: Content; mode: SendMode }
  | { type: 'message.withdrawn'; id: string }
  | { type: 'message.joined'; id: string }
  | { type: 'turn.started'; id: string }
  | { type: 'turn.resumed' }
  | { type: 'turn.cancelling' }
  | { type: 'turn.ended'; status: 'completed' | 'failed' | 'cancelled'; usage: Usage; error?: TurnError }
  | ({ type: 'model.started' } & CallSize)
  | { type: 'model.changed'; model: ModelRef }
  | {
      type: 'reply.ended'
      model: string
      text: string
      toolCalls?: PlannedCall[]
      providerState?: ProviderState
      usage?: Usage
      /** The size of the context with this reply in it, if the provider's usage is to be believed. */
      tokens?: number
      cutOff?: true
    }
  | { type: 'reply.discarded'; model?: string; error?: ModelFailure; next?: Recovery; retryAt?: number }
  | { type: 'retry.granted'; retryAt: number }
  | { type: 'notice'; reason: 'loop' | 'correction'; text: string }
  | { type: 'tool.started'; callId: string; safe?: true }
  /** The call is back in line: it never began, it is safe to repeat, or its subagent has `spent` this and waits for approvals. */
  | { type: 'tool.suspended'; callId: string; spent?: Usage }
  | ({ type: 'tool.ended' } & CallResult)
  /** `via` is the call that passed this approval up from a subagent. */
  | ({ type: 'approval.requested'; via?: string } & Approval)
  | { type: 'approval.answered'; callId: string; approved: boolean; reason?: string }
  | { type: 'compaction.requested' }
  | { type: 'compaction.started'; reason: CompactionReason; tokens?: number; model?: string }
  /** The next request is over the limit, so the turn waits for the background summary. */
  | { type: 'summary.awaited'; tokens: number; limit: number }
  /** The turn cannot go on without this compaction, so its summary is tried again. */
  | { type: 'compaction.delayed'; error: string; retryAt: number; usage?: Usage }
  | { type: 'compaction.retried' }
  | { type: 'summary.ready'; plan: CompactionPlan; usage?: Usage }
  /** `futile` marks one that could not bring the context under the limit, so is not worth repeating, and `threw` one that a fault stopped. */
  | ({
      type: 'compaction.ended'
      plan?: CompactionPlan
      usage?: Usage
      futile?: true
      threw?: true
    } & CompactionReport)
  | { type: 'session.forked'; source: string }
  | { type: `app.${string}`; record: AppRecord }

/** What the log adds to an entry, so that each record can be read alone. */
interface Details {
  /** `from` is the record that holds the same text, which is stored once. */
  'turn.started': { content: Content; from?: number }
  'message.joined': { content: Content; from?: number }
  'turn.ended': { text: string; from?: number }
  'tool.started': { name: string }
  'tool.ended': { name: string }
}

type Detailed<E> = E extends { type: infer Type extends keyof Details } ? E & Details[Type] : E

/** An entry in a session's log. */
export type LogRecord = Detailed<Entry> & {
  /** Counts from 1, with no gaps. */
  seq: number
  /** Milliseconds since the epoch. */
  at: number
  /** The id of the message that started the running or latest turn. */
  turnId: string
}

export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>
export type RecordOf<Type extends LogRecord['type']> = Extract<LogRecord, { type: Type }>

export const wasApplied = ({ stale, error }: CompactionReport): boolean => !stale && error === undefined

export function reportOf({
  reason,
  tokensBefore,
  tokensAfter,
  stale,
  error,
}: RecordOf<'compaction.ended'>): CompactionReport {
  return { reason, tokensBefore, tokensAfter, ...(stale && { stale }), ...(error !== undefined && { error }) }
}
