import { estimateTokenCount } from 'tokenx'
import type { Message } from '../conversation/messages.js'
import type { ModelRequest } from '../models/model.js'

const TOKENS_PER_MESSAGE = 5
const TOKENS_PER_IMAGE = 1600
/** tokenx is close on prose in any script, and too low on long runs with no break, such as base64. */
const MOST_CHARS_PER_TOKEN = 4
const SAMPLE_CHARS = 256
const SAMPLES = 4

export type Prompt = Pick<ModelRequest, 'system' | 'tools'>

export function estimateText(text: string): number {
  const sample = sampleOf(text)
  const perChar = Math.max(estimateTokenCount(sample) / (sample.length || 1), 1 / MOST_CHARS_PER_TOKEN)
  return Math.ceil(perChar * text.length)
}

/** Evenly spread pieces stand for a long text: at least a quarter of it, up to 64 KB. */
function sampleOf(text: string): string {
  if (text.length <= SAMPLES * SAMPLE_CHARS) return text
  const count = Math.min(256, Math.max(SAMPLES, Math.floor(text.length / (4 * SAMPLE_CHARS))))
  const stride = (text.length - SAMPLE_CHARS) / (count - 1)
  return Array.from({ length: count }, (_, index) =>
    text.slice(index * stride, index * stride + SAMPLE_CHARS),
  ).join('')
}

function remembered<Key extends object>(estimate: (key: Key) => number): (key: Key) => number {
  const known = new WeakMap<Key, number>()
  return (key) => {
    const tokens = known.get(key) ?? estimate(key)
    known.set(key, tokens)
    return tokens
  }
}

const estimateMessage = remembered((message: Message): number => {
  const parts =
    typeof message.content === 'string' ? [{ type: 'text', text: message.content } as const] : message.content
  let tokens = TOKENS_PER_MESSAGE
  for (const part of parts) tokens += part.type === 'text' ? estimateText(part.text) : TOKENS_PER_IMAGE
  if (message.role === 'tool') return tokens + estimateText(message.callId)
  if (message.role === 'user') return tokens
  for (const call of message.toolCalls ?? [])
    tokens += TOKENS_PER_MESSAGE + estimateText(call.callId + call.name + call.arguments)
  return message.providerState ? tokens + Math.ceil(JSON.stringify(message.providerState).length / 6) : tokens
})

export const estimateMessages = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + estimateMessage(message), 0)

const estimateTools = remembered((tools: Prompt['tools']) =>
  tools.length > 0 ? estimateText(JSON.stringify(tools)) : 0,
)

/** The part of every request that no compaction can shorten. */
export const estimatePrompt = remembered(
  ({ system, tools }: Prompt) => estimateText(system) + estimateTools(tools),
)
