import type { Content, Message } from '../../conversation/messages.js'
import type { Endpoint } from '../protocol.js'
import { blocksOf, type FilledBlock } from '../reply-layout.js'
import { dataUrl } from '../tool-images.js'
import { paramsFor } from '../tool-params.js'
import type { BodyFormat } from '../transport/request-bodies.js'
import { wireArguments } from '../wire-json.js'

/** These models reject a request for encrypted reasoning. */
const NO_REASONING = /^(ft:)?(gpt-[34]|chatgpt)|-chat\b/
/** The API rejects a lower output cap. */
const SMALLEST_CAP = 16

export function responsesFormat({ modelId, params, dialect, stateOwner }: Endpoint): BodyFormat {
  function items(message: Message): object[] {
    if (message.role === 'assistant') return blocksOf(message, stateOwner).map(item)
    const content = wireContent(message.content)
    if (message.role === 'user') return [{ type: 'message', role: 'user', content }]
    return [{ type: 'function_call_output', call_id: message.callId, output: content }]
  }

  return {
    listName: 'input',
    items,
    head: ({ system, tools }) => ({
      model: modelId,
      instructions: system || undefined,
      // Strict mode is the default here, and it would make every optional parameter required.
      tools:
        tools.length > 0 ? tools.map((tool) => ({ type: 'function', ...tool, strict: false })) : undefined,
    }),
    opening: () => [],
    tail: ({ tools, maxOutputTokens, outputSchema: schema }) => ({
      store: false,
      ...(!NO_REASONING.test(modelId) && { include: ['reasoning.encrypted_content'] }),
      ...paramsFor(tools, params),
      ...(schema?.type === 'object' &&
        dialect.nativeSchema && {
          text: {
            format: { type: 'json_schema', name: 'output', schema, strict: false },
            ...Object(params?.text),
          },
        }),
      ...(maxOutputTokens && { max_output_tokens: Math.max(SMALLEST_CAP, maxOutputTokens) }),
      stream: true,
    }),
  }
}

function item(block: FilledBlock): object {
  if (block.type === 'reasoning') return block.fields
  if (block.type === 'text')
    return {
      type: 'message',
      role: 'assistant',
      content: [{ type: 'output_text', text: block.text }],
      ...block.fields,
    }
  const { callId, name, arguments: json } = block.call
  return { type: 'function_call', call_id: callId, name, arguments: wireArguments(json) }
}

const wireContent = (content: Content) =>
  typeof content === 'string'
    ? content
    : content.map((part) =>
        part.type === 'text'
          ? { type: 'input_text', text: part.text }
          : { type: 'input_image', image_url: dataUrl(part), detail: 'auto' },
      )
