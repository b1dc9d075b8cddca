import type { CompletionUsage } from 'openai/resources/completions'
import type { Json } from '../../conversation/messages.js'
import { ServerError, type WireReply } from '../protocol.js'
import type { CallDelta } from './calls.js'
import type { ReasoningDetail } from './reasoning-details.js'

/** Mistral sends lists of these in place of text. */
type ContentChunk = { text?: string; thinking?: ContentChunk[] }

export interface Delta {
  content?: string | ContentChunk[] | null
  refusal?: string | null
  reasoning?: string | null
  reasoning_content?: string | null
  reasoning_details?: ReasoningDetail[] | null
  extra_content?: Json
  tool_calls?: CallDelta[] | null
}

export interface Chunk {
  choices?:
    | { index?: number; delta?: Delta; message?: Delta; finish_reason?: string | null; error?: Json }[]
    | null
  usage?: CompletionUsage | null
  x_groq?: { usage?: CompletionUsage; error?: Json }
  error?: Json
  object?: string
}

/** A chunk's text, if it brings nothing else. */
export function soleTextOf({ choices, usage, x_groq }: Chunk): string | undefined {
  const { index, delta, finish_reason } = choices?.[0] ?? {}
  if (index || finish_reason || usage || x_groq || typeof delta?.content !== 'string') return undefined
  const { reasoning, reasoning_content, reasoning_details, tool_calls, refusal, extra_content } = delta
  const hasMore =
    reasoning ||
    reasoning_content ||
    reasoning_details?.length ||
    tool_calls?.length ||
    refusal ||
    extra_content
  return hasMore ? undefined : delta.content
}

export function finishOf(reason: string): WireReply['finish'] {
  if (/length|max_tokens/i.test(reason)) return 'length'
  if (/content_filter|safety|refusal|recitation|prohibited|blocklist/i.test(reason)) return 'refused'
  if (/error|insufficient|abort|malformed/i.test(reason)) {
    throw new ServerError(undefined, `The reply ended with the reason ${reason}.`)
  }
  return 'complete'
}
