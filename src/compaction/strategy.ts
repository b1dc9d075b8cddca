import type { Message } from '../conversation/messages.js'
import type { CompactionPlan, CompactionReason } from '../conversation/records.js'

/** What a strategy is given. */
export interface CompactionInput {
  /** The context. After an earlier compaction, its first message is the summary. */
  messages: readonly Message[]
  reason: CompactionReason
  /** The tokens that the messages may take: the limit, less the instructions and tools. */
  room: number
  count(messages: readonly Message[]): number
  /** Has the summary model sum up some messages, however long they are. */
  summarize(messages: readonly Message[]): Promise<string>
  signal: AbortSignal
}

/** Decides how to shorten a context. `undefined` says that it has nothing to offer. */
export type CompactionStrategy = (
  input: CompactionInput,
) => CompactionPlan | undefined | Promise<CompactionPlan | undefined>
