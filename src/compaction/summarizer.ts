import type { Message } from '../conversation/messages.js'
import { type Model, ModelError, type ModelReply, type ModelRequest } from '../models/model.js'
import { estimateMessages, estimatePrompt, estimateText, type Prompt } from './estimate.js'
import { pieceRequest, renderMessage, SUMMARIZER_SYSTEM, summaryRequest } from './prompts.js'

export interface Summarizer {
  model: Model
  window: number
  /** The turn's own prompt, if the summary model is the turn's, so that its cache can be used. */
  prompt?: Prompt
  /** The context that is being compacted, and the most that a request with all of it can take. */
  counted?: { messages: readonly Message[]; atMost: number }
  /** How far the true count is above the estimate. */
  scale: number
  summaryTokens: number
  signal: AbortSignal
  onReply(request: ModelRequest, reply: ModelReply): void
}

const MAX_SHRINKS = 4
const ESTIMATE_MARGIN = 1.15
/** Reasoning counts as output, and can take many times what the summary does. */
const REASONING_TOKENS = 32_000
const WORDS_PER_TOKEN = 0.6
const PIECE_PROMPT: Prompt = { system: SUMMARIZER_SYSTEM, tools: [] }

/** Sums up messages of any length: in one request that extends the conversation if it can, else in pieces. */
export async function summarizeMessages(
  summarizer: Summarizer,
  messages: readonly Message[],
): Promise<string> {
  const words = Math.max(100, Math.round(summarizer.summaryTokens * WORDS_PER_TOKEN))
  const { prompt } = summarizer
  const extended = [...messages, asUser(summaryRequest(words))]
  const room = prompt ? roomForReply(summarizer, prompt, extended) : 0
  if (prompt && room >= summarizer.summaryTokens) {
    const reply = await ask(summarizer, prompt, extended)
    const lackedRoom = reply?.cutOff && room < wantedRoom(summarizer)
    // A model that calls a tool instead, or lacked room, is asked again in pieces, with no tool on offer.
    if (reply && reply.calls.length === 0 && !lackedRoom) return summaryIn(reply)
  }
  return summarizeInPieces(summarizer, messages.map(renderMessage).join('\n\n'), words)
}

async function summarizeInPieces(summarizer: Summarizer, text: string, words: number): Promise<string> {
  let summary = ''
  let shrinks = 0
  for (let start = 0; start < text.length; ) {
    const free = roomForReply(summarizer, PIECE_PROMPT, [asUser(pieceRequest(words, summary, ''))])
    const tokens = (free - Math.min(wantedRoom(summarizer), free / 2)) / (summarizer.scale * ESTIMATE_MARGIN)
    if (tokens < 50)
      throw new Error(`The window of ${summarizer.model.ref.id} is too small to write a summary in.`)
    const piece = nextPiece(text, start, tokens, shrinks)
    const reply = await ask(summarizer, PIECE_PROMPT, [asUser(pieceRequest(words, summary, piece))])
    if (reply) {
      summary = summaryIn(reply)
      start += piece.length
    } else if (++shrinks > MAX_SHRINKS) {
      throw new Error(
        `The summary request was still too long for ${summarizer.model.ref.id} after it was halved ${MAX_SHRINKS} times.`,
      )
    }
  }
  return summary
}

function nextPiece(text: string, start: number, tokens: number, shrinks: number): string {
  const longest = Math.min(text.length, tokens * 4) / 2 ** shrinks
  const sample = text.slice(start, start + Math.ceil(longest))
  return sample.slice(0, Math.ceil(sample.length * Math.min(1, tokens / 2 ** shrinks / estimateText(sample))))
}

const asUser = (content: string): Message => ({ role: 'user', content, seq: 0 })

const wantedRoom = ({ summaryTokens, window, model }: Summarizer): number =>
  Math.max(2 * summaryTokens, Math.min(REASONING_TOKENS, model.maxOutputTokens ?? Infinity, window / 6))

function roomForReply(summarizer: Summarizer, prompt: Prompt, messages: readonly Message[]): number {
  const { window, scale, counted } = summarizer
  const atMost = (fixed: number, some: readonly Message[]) =>
    (fixed + estimateMessages(some) * scale) * ESTIMATE_MARGIN
  // Near the limit the margin alone would leave no room, and what the provider has counted needs none.
  const added = messages.filter((message, index) => message !== counted?.messages[index])
  const byCount = counted && prompt === summarizer.prompt ? counted.atMost + atMost(0, added) : Infinity
  return Math.floor(window - Math.min(byCount, atMost(estimatePrompt(prompt), messages)))
}

/** Gives `undefined` if the request was too long. */
async function ask(
  summarizer: Summarizer,
  prompt: Prompt,
  messages: readonly Message[],
): Promise<ModelReply | undefined> {
  const { model, signal, onReply } = summarizer
  const maxOutputTokens =
    model.maxOutputTokens && Math.min(model.maxOutputTokens, roomForReply(summarizer, prompt, messages))
  const request: ModelRequest = { system: prompt.system, tools: prompt.tools, messages, maxOutputTokens }
  try {
    const call = () => model.call(request, { signal })
    const reply = await call().catch((error) => (wasMended(error) ? call() : Promise.reject(error)))
    onReply(request, reply)
    return reply
  } catch (error) {
    if (error instanceof ModelError && ['overflow', 'too_large', 'output_cap'].includes(error.failure.kind))
      return undefined
    throw error
  }
}

/** A protocol asks for a retry with no wait after it has changed what it sends, as for thinking that was refused. */
const wasMended = (error: unknown): boolean =>
  error instanceof ModelError && error.failure.kind === 'transient' && error.failure.retryAfterMs === 0

function summaryIn({ text, cutOff }: ModelReply): string {
  if (cutOff)
    throw new Error("The summary was cut off by the output limit. Raise the summary model's maxOutputTokens.")
  if (text.trim() === '') throw new Error('The summary was empty.')
  return text.trim()
}
