import { createHash } from 'node:crypto'
import type { ChatCompletionContentPart, ChatCompletionMessageParam } from 'openai/resources/chat/completions'
import { type AssistantMessage, type Message, type Part, textOf } from '../../conversation/messages.js'
import type { Endpoint } from '../protocol.js'
import { dataUrl, imagesOfResults } from '../tool-images.js'
import { paramsFor } from '../tool-params.js'
import type { BodyFormat } from '../transport/request-bodies.js'
import { wireArguments } from '../wire-json.js'
import type { ChatState } from './reply.js'

type WireMessage = ChatCompletionMessageParam

/** Stands between two messages that a strict server does not take in a row. */
const BRIDGE: WireMessage = { role: 'assistant', content: 'Noted.' }
/** Google's documented signature for a call that Gemini did not make. */
const NO_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } }

export function chatFormat({ modelId, dialect, params, stateOwner }: Endpoint): BodyFormat {
  const wireId = dialect.shortCallIds ? shortId : (callId: string) => callId
  const bridge = dialect.strictTurnOrder ? [BRIDGE] : []
  const { max_tokens, max_completion_tokens, ...otherParams } = params ?? {}
  const usesNewName = max_completion_tokens !== undefined || dialect.maxCompletionTokens
  const capName = usesNewName ? 'max_completion_tokens' : 'max_tokens'

  function assistant({ content, toolCalls, providerState }: AssistantMessage): WireMessage {
    const state = providerState?.provider === stateOwner ? (providerState.data as ChatState) : {}
    const fields = {
      ...(dialect.needsReasoning && { reasoning_content: '' }),
      ...(!dialect.dropsReasoning && state.fields),
    }
    if (!toolCalls?.length) return { role: 'assistant', content, ...fields }
    return {
      role: 'assistant',
      content: content || null,
      ...fields,
      tool_calls: toolCalls.map((call, index) => ({
        id: wireId(call.callId),
        type: 'function',
        function: { name: call.name, arguments: wireArguments(call.arguments) },
        extra_content:
          state.calls?.[index] ?? (dialect.needsSignature && index === 0 ? NO_SIGNATURE : undefined),
      })),
    }
  }

  function items(message: Message, index: number, messages: readonly Message[]): WireMessage[] {
    if (message.role === 'assistant') return [assistant(message)]
    if (message.role === 'user') {
      const { content } = message
      const user: WireMessage = {
        role: 'user',
        content: typeof content === 'string' ? content : content.map(part),
      }
      return index === 0 || messages[index - 1]?.role === 'assistant' ? [user] : [...bridge, user]
    }
    const result: WireMessage = {
      role: 'tool',
      tool_call_id: wireId(message.callId),
      content: textOf(message.content),
    }
    const images = imagesOfResults(messages, index)
    return images.length > 0 ? [result, ...bridge, { role: 'user', content: images.map(part) }] : [result]
  }

  return {
    listName: 'messages',
    items,
    head: ({ tools }) => ({
      model: modelId,
      tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    }),
    opening: ({ system }) => (system ? [{ role: 'system', content: system }] : []),
    tail: ({ tools, maxOutputTokens, outputSchema: schema }) => ({
      ...(!dialect.noStreamOptions && { stream_options: { include_usage: true } }),
      ...(schema?.type === 'object' &&
        dialect.nativeSchema && {
          response_format: { type: 'json_schema', json_schema: { name: 'output', schema } },
        }),
      ...(dialect.asksClaudeToCache &&
        modelId.includes('anthropic/') && { cache_control: { type: 'ephemeral' } }),
      ...paramsFor(tools, otherParams),
      [capName]: maxOutputTokens ?? max_completion_tokens ?? max_tokens,
      stream: true,
    }),
  }
}

const part = (piece: Part): ChatCompletionContentPart =>
  piece.type === 'text' ? piece : { type: 'image_url', image_url: { url: dataUrl(piece) } }

const shortId = (callId: string): string =>
  createHash('sha256').update(callId).digest('base64').replace(/\W/g, '').slice(0, 9)
