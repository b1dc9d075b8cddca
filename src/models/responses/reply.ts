import type { Response, ResponseOutputItem, ResponseStreamEvent } from 'openai/resources/responses/responses'
import type { Json } from '../../conversation/messages.js'
import { type Listener, ServerError, type WireReply } from '../protocol.js'
import { type Block, layoutToKeep } from '../reply-layout.js'
import { reportedUsage } from '../reported-usage.js'
import { type EventReader, parseEvent } from '../transport/events.js'

/** Builds a reply from the events of a Responses stream. Deltas are for show; finished items are the reply. */
export class ResponsesReader implements EventReader {
  #streamed = ''
  readonly #items: ResponseOutputItem[] = []
  #response: Response | undefined

  constructor(private readonly listener: Listener) {}

  read(data: string): boolean {
    if (data === '[DONE]') return true
    const event = parseEvent<ResponseStreamEvent>(data)
    switch (event.type) {
      case 'response.output_text.delta':
        this.#streamed += event.delta
        this.listener.text(event.delta)
        return false
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        this.listener.reasoning(event.delta)
        return false
      case 'response.output_item.done':
        this.#items.push(event.item)
        this.listener.progress()
        return false
      case 'response.output_item.added':
      case 'response.function_call_arguments.delta':
        this.listener.progress()
        return false
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        this.readWhole({
          ...event.response,
          status: event.type.slice('response.'.length) as Response['status'],
        })
        return true
      default:
        if (event.type === 'error' || 'error' in event) throw new ServerError(undefined, event)
        return false
    }
  }

  readWhole(response: Response): void {
    if (response.status !== 'completed' && response.status !== 'incomplete') {
      // The rest of a response echoes the request, whose words must not be read as an error's.
      throw new ServerError(
        undefined,
        response.status ? { error: response.error ?? response.status } : response,
      )
    }
    this.#response = response
  }

  reply(): WireReply {
    const response = this.#response
    const reply: WireReply = { text: '', calls: [], finish: response && finishOf(response) }
    const blocks: Block[] = []
    const output = response?.output ?? []
    for (const item of this.#items.length >= output.length ? this.#items : output) {
      if (item.type === 'function_call') {
        reply.calls.push({ name: item.name, arguments: item.arguments ?? '' })
        blocks.push({ type: 'call', fields: {} })
      } else if (item.type === 'message') {
        const parts = item.content ?? []
        const text = parts.map((part) => (part.type === 'refusal' ? part.refusal : part.text)).join('')
        if (parts.some(({ type }) => type === 'refusal')) reply.finish &&= 'refused'
        reply.text += text
        blocks.push({ type: 'text', length: text.length, fields: item.phase ? { phase: item.phase } : {} })
      } else if (item.type === 'reasoning' && (item.encrypted_content || item.content?.length)) {
        // With an id, the server would look for items that it was told not to store.
        const { id: _id, status: _status, ...fields } = item
        blocks.push({ type: 'reasoning', fields: fields as object as { [name: string]: Json } })
      }
    }
    if (!this.#streamed && reply.text && reply.finish !== 'refused') this.listener.text(reply.text)
    reply.text ||= this.#streamed
    const usage = response?.usage
    return {
      ...reply,
      state: layoutToKeep(blocks),
      usage: reportedUsage({
        inputTokens: usage?.input_tokens,
        outputTokens: usage?.output_tokens,
        cachedTokens: usage?.input_tokens_details?.cached_tokens,
        cacheWriteTokens: usage?.input_tokens_details?.cache_write_tokens,
        reasoningTokens: usage?.output_tokens_details?.reasoning_tokens,
      }),
    }
  }
}

function finishOf({ status, incomplete_details: details }: Response): WireReply['finish'] {
  if (status === 'completed') return 'complete'
  return details?.reason === 'content_filter' ? 'refused' : 'length'
}
