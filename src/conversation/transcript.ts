import type { AppFold } from './app-records.js'
import { EMPTY_CONVERSATION, stepMessages } from './conversation.js'
import { type FoldOptions, fold } from './fold.js'
import type { Message } from './messages.js'
import type { LogRecord } from './records.js'

/** Some of a transcript. `next` is the `after` of the following page, where there is one. */
export interface TranscriptPage {
  messages: Message[]
  next?: number
}

/**
 * Collects every message of some records, with no compaction. A page ends between steps,
 * so the next one can be folded with no knowledge of this one.
 */
export async function collectTranscript(
  batches: AsyncIterable<readonly LogRecord[]>,
  limit: number,
  options: FoldOptions,
): Promise<TranscriptPage> {
  const messages: Message[] = []
  // The app's fold shows here by what it adds, never by what it removes.
  const addOnly: AppFold = (input) => [
    ...input.messages,
    ...(options.fold?.({ ...input, messages: [] }) ?? []),
  ]
  let state = EMPTY_CONVERSATION
  let pageEnd = 0
  for await (const records of batches) {
    for (const record of records) {
      if (record.type === 'compaction.ended') continue
      const isFull = messages.length >= limit && !state.step
      state = fold(state, record, { fold: addOnly })
      // The context is always empty here, so the fold has just put in a request that nobody made.
      if (record.type === 'model.started') state = { ...state, messages: [] }
      if (isFull && (state.step || state.messages.length > 0)) return { messages, next: pageEnd }
      pageEnd = record.seq
      messages.push(...state.messages)
      if (state.messages.length > 0) state = { ...state, messages: [] }
    }
  }
  return { messages: state.step ? messages.concat(stepMessages(state.step)) : messages }
}
