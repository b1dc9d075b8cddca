import { isSummary, summaryOf } from './apply-compaction.js'
import type { Conversation } from './conversation.js'
import { lend, type Message } from './messages.js'
import type { AppRecord, RecordOf } from './records.js'
import { findHistoryFault } from './validity.js'

type Unlogged<M> = M extends Message ? Omit<M, 'seq'> & { seq?: number } : never

/** Gives the whole list of messages after one of the app's records, or `undefined` to leave it. */
export type AppFold = (input: { record: AppRecord; messages: Message[] }) => Unlogged<Message>[] | undefined

/** Throws if the app's fold does, or if it gives a history that no provider would take. */
export function foldAppRecord(
  state: Conversation,
  { record, seq }: Pick<RecordOf<`app.${string}`>, 'record' | 'seq'>,
  fold: AppFold | undefined,
): Conversation {
  const before = state.messages
  const given = fold?.({
    record: structuredClone(record),
    messages: lend(before),
  })
  if (given === undefined) return state
  // An async fold is refused, and its own rejection must not end the process.
  if (given instanceof Promise) given.catch(() => {})
  if (!Array.isArray(given))
    throw new Error(
      'records.fold must return an array of messages or undefined, not a promise or other value',
    )

  const messages = given.map((message, index): Message => {
    const old = before[index]
    if (old && (old === message || JSON.stringify(old) === JSON.stringify(message))) return old
    if (message.seq !== undefined) return message as Message
    return message.role === 'user' ? { ...message, kind: 'app', seq } : { ...message, seq }
  })
  const fault = findHistoryFault(messages)
  if (fault) throw new Error(`records.fold gave an invalid history: ${fault}`)

  if (before.every((message, index) => messages[index] === message)) return { ...state, messages }
  return {
    ...state,
    messages,
    summary: messages.find(isSummary) === before.find(isSummary) ? state.summary : summaryOf(messages),
    counted: undefined,
    background: state.background && { ...state.background, stale: true },
  }
}
