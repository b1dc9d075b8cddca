// Names and shapes of OpenTelemetry's semantic conventions for generative AI.
import type { Attributes } from '@opentelemetry/api'
import { type Content, type Message, textOf } from '../../conversation/messages.js'
import type { Usage } from '../../conversation/usage.js'
import type { Model, ModelReply, ModelRequest } from '../../models/model.js'

const PROVIDER_NAMES: Record<string, string> = { google: 'gcp.gemini', mistral: 'mistral_ai', xai: 'x_ai' }

export function modelAttributes({ ref, provider }: Model): Attributes {
  const server = ref.baseURL ? new URL(ref.baseURL) : undefined
  const isPrefixed = !server && ref.id.startsWith(`${provider}/`)
  return {
    'gen_ai.provider.name': PROVIDER_NAMES[provider] ?? provider,
    'gen_ai.request.model': isPrefixed ? ref.id.slice(provider.length + 1) : ref.id,
    'server.address': server?.hostname,
    'server.port': server && Number(server.port || (server.protocol === 'https:' ? 443 : 80)),
  }
}

export const usageAttributes = (usage: Usage | undefined): Attributes => ({
  'gen_ai.usage.input_tokens': usage?.inputTokens,
  'gen_ai.usage.output_tokens': usage?.outputTokens,
  'gen_ai.usage.cache_read.input_tokens': usage?.cachedTokens,
  'gen_ai.usage.reasoning.output_tokens': usage?.reasoningTokens,
  'turnwise.usage.cost': usage?.cost,
})

export function finishReason({ cutOff, calls }: ModelReply): string {
  if (cutOff) return 'length'
  return calls.length > 0 ? 'tool_call' : 'stop'
}

const textParts = (content: Content) => (content ? [{ type: 'text', content: textOf(content) }] : [])

function partsOf(message: Message): object[] {
  if (message.role === 'tool')
    return [{ type: 'tool_call_response', id: message.callId, response: textOf(message.content) }]
  const calls = (message.role === 'assistant' && message.toolCalls) || []
  return [
    ...textParts(message.content),
    ...calls.map(({ callId, ...call }) => ({ type: 'tool_call', id: callId, ...call })),
  ]
}

export const requestContent = ({ system, messages }: ModelRequest): Attributes => ({
  'gen_ai.system_instructions': JSON.stringify(textParts(system)),
  'gen_ai.input.messages': JSON.stringify(
    messages.map((message) => ({ role: message.role, parts: partsOf(message) })),
  ),
})

export function replyContent(reply: ModelReply): Attributes {
  const parts = [...textParts(reply.text), ...reply.calls.map((call) => ({ type: 'tool_call', ...call }))]
  return {
    'gen_ai.output.messages': JSON.stringify([
      { role: 'assistant', parts, finish_reason: finishReason(reply) },
    ]),
  }
}
