import type {
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider'
import { type Message, type Part, type ToolMessage, textOf } from '../../conversation/messages.js'
import type { ModelRequest } from '../model.js'
import { blocksOf, type FilledBlock } from '../reply-layout.js'
import { imagesOfResults } from '../tool-images.js'
import { wireArguments } from '../wire-json.js'

type AssistantPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number]

export interface PromptStyle {
  stateOwner: string
  /** The provider takes images in a tool's result. Others would get their base64 as text. */
  imagesInResults: boolean
  /** Later versions of the SDK tag a file's data with its form. */
  taggedFiles: boolean
}

const CACHE_POINT = { anthropic: { cacheControl: { type: 'ephemeral' } } }
/** Stands for text that is blank, which Anthropic rejects. */
const BLANK = '(empty)'

const filled = (text: string) => (text.trim() ? text.toWellFormed() : BLANK)

/** Makes the AI SDK's prompts. Each message is converted once. */
export function promptBuilder({ stateOwner, imagesInResults, taggedFiles }: PromptStyle) {
  const converted = new WeakMap<Message, LanguageModelV3Message[]>()

  const user = (parts: Part[]): LanguageModelV3Message => ({
    role: 'user',
    content: parts.map((part) =>
      part.type === 'text'
        ? { type: 'text', text: filled(part.text) }
        : {
            type: 'file',
            mediaType: part.mediaType,
            data: taggedFiles ? ({ type: 'data', data: part.data } as never) : part.data,
          },
    ),
  })

  function output({ content, isError }: ToolMessage): LanguageModelV3ToolResultOutput {
    if (typeof content === 'string' || !imagesInResults) {
      return { type: isError ? 'error-text' : 'text', value: filled(textOf(content)) }
    }
    return {
      type: 'content',
      value: content.map((part) =>
        part.type === 'text' ? { type: 'text', text: filled(part.text) } : { ...part, type: 'image-data' },
      ),
    }
  }

  /** The id under which the call of the result at `index` was sent. */
  function sentId({ callId }: ToolMessage, index: number, messages: readonly Message[]): string {
    let start = index
    while (messages[start]?.role === 'tool') start--
    const reply = messages[start]
    const blocks = reply?.role === 'assistant' ? blocksOf(reply, stateOwner) : []
    const block = blocks.find((other) => other.type === 'call' && other.call.callId === callId)
    return String(block?.fields.toolCallId ?? callId)
  }

  function convert(message: Message, index: number, messages: readonly Message[]): LanguageModelV3Message[] {
    if (message.role === 'assistant') {
      const content = blocksOf(message, stateOwner).map(assistantPart)
      return [{ role: 'assistant', content: content.length > 0 ? content : [{ type: 'text', text: BLANK }] }]
    }
    if (message.role === 'user') {
      const { content } = message
      return [user(typeof content === 'string' ? [{ type: 'text', text: content }] : content)]
    }
    const toolCallId = sentId(message, index, messages)
    const result: LanguageModelV3Message = {
      role: 'tool',
      content: [{ type: 'tool-result', toolCallId, toolName: message.name, output: output(message) }],
    }
    const images = imagesInResults ? [] : imagesOfResults(messages, index)
    return images.length > 0 ? [result, user(images)] : [result]
  }

  return ({ system, messages }: ModelRequest): LanguageModelV3Prompt => {
    const prompt: LanguageModelV3Prompt = []
    if (system) prompt.push({ role: 'system', content: filled(system), providerOptions: CACHE_POINT })
    messages.forEach((message, index) => {
      const items = converted.get(message) ?? convert(message, index, messages)
      converted.set(message, items)
      for (const item of items) {
        // Gemini wants all of a step's results in one message.
        const last = prompt.at(-1)
        if (item.role !== 'tool' || last?.role !== 'tool') prompt.push(item)
        else prompt[prompt.length - 1] = { role: 'tool', content: [...last.content, ...item.content] }
      }
    })
    // The end of this request, and that of the one before: Anthropic looks back only 20 blocks for a hit.
    for (const index of [prompt.length - 1, prompt.findLastIndex(({ role }) => role === 'assistant') - 1]) {
      const message = prompt[index]
      if (message) prompt[index] = { ...message, providerOptions: CACHE_POINT }
    }
    return prompt
  }
}

function assistantPart(block: FilledBlock): AssistantPart {
  if (block.type === 'reasoning')
    return { type: 'reasoning', ...block.fields, text: String(block.fields.text).toWellFormed() }
  if (block.type === 'text') return { type: 'text', text: block.text.toWellFormed(), ...block.fields }
  const { callId, name, arguments: json } = block.call
  return {
    type: 'tool-call',
    toolCallId: callId,
    toolName: name,
    input: JSON.parse(wireArguments(json)),
    ...block.fields,
  }
}
