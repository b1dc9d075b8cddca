import type { ModelFailure } from './errors.js'
import type { AssistantMessage, Content, Message, Todo, ToolMessage } from './messages.js'
import type { ModelRef } from './model-ref.js'
import type { Approval, CompactionPlan, RecordOf, TurnResult } from './records.js'
import { NO_USAGE, type Usage } from './usage.js'

export interface AskedApproval extends Approval {
  via?: string
  answer?: { approved: boolean; reason?: string }
}

/** A model call and its tool calls. They enter the context together, so it is always a valid history. */
export interface OpenStep {
  reply?: AssistantMessage
  results: ToolMessage[]
  approvals: AskedApproval[]
  /** App records that arrived during the step. */
  deferred: RecordOf<`app.${string}`>[]
}

/** All that the fold knows of a session's text. It is plain JSON, and never changed in place. */
export interface Conversation {
  /** What the model gets. */
  messages: readonly Message[]
  step?: OpenStep
  /** Messages that wait for their turn. */
  inbox: { id: string; content: Content; seq: number }[]
  /** The turn's latest reply, joined to any before it that were cut off. */
  answer: { text: string; seq?: number; cutOff?: boolean }
  result?: TurnResult
  /** Why the latest model call failed, and the latest compaction. */
  failure?: ModelFailure
  compactionError?: string
  /** In this turn a summary threw or a fallback took over, so an overflow is not proof against its message. */
  hadSetback?: boolean
  usage: Usage
  todos: Todo[]
  /** The hash of each file that the model has seen since the last compaction. */
  reads: Record<string, string>
  /** The ids of the background jobs that the model takes to be running. */
  jobs?: string[]
  /** Set by `setModel`, and taken up by the next turn. */
  chosenModel?: ModelRef
  turnModel?: ModelRef
  /** The provider's own count of the first `length` messages. */
  counted?: { model: string; tokens: number; length: number }
  /** A window that an overflow showed to be smaller than the one that was `configured`. */
  learnedWindow?: { model: string; tokens: number; configured?: number }
  /** The text of the summary that the context starts with, and the first message kept after it. */
  summary?: string
  cut?: number
  /** The background summary. It is `stale` once the messages that it stands for have changed. */
  background?: { plan?: CompactionPlan; stale?: true }
}

export const EMPTY_CONVERSATION: Conversation = {
  messages: [],
  inbox: [],
  answer: { text: '' },
  usage: NO_USAGE,
  todos: [],
  reads: {},
}

export const openApprovals = ({ step }: Conversation): Approval[] =>
  step?.approvals
    .filter(({ answer }) => !answer)
    .map(({ callId, name, input }) => ({ callId, name, input })) ?? []

/** The open step's messages so far, with results in call order. */
export function stepMessages({ reply, results }: OpenStep): Message[] {
  if (!reply) return []
  const byCall = new Map(results.map((result) => [result.callId, result]))
  return [reply, ...(reply.toolCalls ?? []).flatMap(({ callId }) => byCall.get(callId) ?? [])]
}
