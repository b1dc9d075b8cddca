import type { Conversation } from '../conversation/conversation.js'
import { lend, type Message, textOf } from '../conversation/messages.js'
import { type ModelRef, modelKey } from '../conversation/model-ref.js'
import type { Usage } from '../conversation/usage.js'
import { estimateMessages, estimatePrompt, type Prompt } from './estimate.js'

/** Counts the tokens of a whole request. */
export type TokenCounter = (
  request: Prompt & { messages: readonly Message[]; model: ModelRef },
) => number | Promise<number>

export type Counting = 'usage' | 'estimate' | TokenCounter

/** An estimate may be this much too low, and the output cap leaves room for that. */
const ESTIMATE_ERROR = 0.15
const FRAMING_TOKENS = 64

/** The size of the next request, and the most that it could be. */
export async function countRequest(
  counting: Counting,
  prompt: Prompt,
  { messages, counted }: Pick<Conversation, 'messages' | 'counted'>,
  model: ModelRef,
): Promise<{ tokens: number; atMost: number }> {
  if (typeof counting === 'function') {
    const tokens = await counting({
      system: prompt.system,
      tools: prompt.tools,
      messages: lend(messages),
      model,
    })
    if (!(tokens >= 0))
      throw new Error(`compaction.countTokens gave ${tokens}. It must give a number of tokens.`)
    return { tokens, atMost: tokens + FRAMING_TOKENS }
  }
  const known = counting === 'usage' && counted?.model === modelKey(model) ? counted : undefined
  const estimated = known
    ? estimateMessages(messages.slice(known.length))
    : estimatePrompt(prompt) + estimateMessages(messages)
  const tokens = (known?.tokens ?? 0) + estimated
  return { tokens, atMost: tokens + Math.ceil(estimated * ESTIMATE_ERROR) + FRAMING_TOKENS }
}

/** Some servers report no usage, zeros, or only the part of the input that was not cached. */
export const isBelievable = (usage: Usage | undefined, expectedInput: number): usage is Usage =>
  !!usage && usage.inputTokens > 0 && usage.inputTokens * 4 >= expectedInput

/** No server's smallest window, cut in half, is below this. A lower figure is a placeholder, not a count. */
const SMALLEST_TRUNCATED_INPUT = 1001

/** The server counted far less than it was sent, as Ollama does when it drops what passes its window. */
export function wasTruncated(usage: Usage | undefined, messages: readonly Message[]): boolean {
  if (!usage || usage.inputTokens < SMALLEST_TRUNCATED_INPUT) return false
  let chars = 0
  for (const { content } of messages) chars += typeof content === 'string' ? content.length : 0
  // Text with more than six characters to a token is rare, so the closer look is too.
  if (chars / 6 <= usage.inputTokens) return false
  // A word takes a token at the least, and a long one more. Runs of spaces or dashes may take almost none.
  const words = messages.reduce(
    (sum, { content }) => sum + (textOf(content).match(/[\p{L}\p{N}]{1,10}/gu)?.length ?? 0),
    0,
  )
  return words > usage.inputTokens * 1.25
}
