import type { Json } from '../../conversation/messages.js'
import { type Listener, ServerError, type WireReply } from '../protocol.js'
import type { ReportedUsage } from '../reported-usage.js'
import { type EventReader, parseEvent } from '../transport/events.js'
import { addCallDelta, type CallDraft, isWhole } from './calls.js'
import { type Chunk, type Delta, finishOf, soleTextOf } from './chunk.js'
import { addReasoningDetail, type ReasoningDetail } from './reasoning-details.js'
import { TextChunks } from './text-chunks.js'
import { readUsage } from './usage.js'

/** What goes back with a reply: fields of the message, and each call's `extra_content`. */
export type ChatState = { fields?: { [name: string]: Json }; calls?: Json[] }

/** Builds a reply from the chunks of a Chat Completions stream. */
export class ChatReader implements EventReader {
  #text = ''
  #finish: WireReply['finish']
  #refused = false
  #usage: ReportedUsage | undefined
  readonly #textChunks = new TextChunks()
  readonly #calls: CallDraft[] = []
  readonly #details: ReasoningDetail[] = []
  readonly #fields: { reasoning?: string; reasoning_content?: string; extra_content?: Json } = {}

  constructor(private readonly listener: Listener) {}

  read(data: string): boolean {
    const text = this.#textChunks.textOf(data)
    if (text !== undefined) {
      this.#addText(text)
      return false
    }
    if (data.startsWith('[DONE]')) {
      // Some servers give no finish reason. Then only whole output shows that the model ended.
      if (this.#calls.length > 0 ? this.#calls.every(isWhole) : this.#text) this.#finish ??= 'complete'
      return true
    }
    const chunk = parseEvent<Chunk>(data)
    this.#readChunk(chunk)
    const soleText = soleTextOf(chunk)
    if (soleText) this.#textChunks.learn(data, soleText)
    return false
  }

  readWhole(document: Chunk): void {
    if (!document.choices) throw new ServerError(undefined, document)
    this.#readChunk(document)
  }

  reply(): WireReply {
    const state: ChatState = {}
    const fields = this.#details.length > 0 ? { reasoning_details: this.#details } : this.#fields
    if (Object.keys(fields).length > 0) state.fields = fields
    if (this.#calls.some(({ extra }) => extra)) state.calls = this.#calls.map(({ extra }) => extra)
    return {
      text: this.#text,
      calls: this.#calls.map((call) => ({ name: call.name, arguments: call.arguments })),
      finish: this.#refused ? 'refused' : this.#finish,
      usage: this.#usage,
      state: state.fields || state.calls ? state : undefined,
    }
  }

  #readChunk(chunk: Chunk): void {
    const choice = chunk.choices?.[0]
    if (chunk.error || chunk.object === 'error') throw new ServerError(undefined, chunk)
    if (choice?.error || chunk.x_groq?.error) throw new ServerError(undefined, choice?.error ?? chunk.x_groq)
    const usage = chunk.usage ?? chunk.x_groq?.usage
    if (usage) this.#usage = readUsage(usage) ?? this.#usage
    if (!choice || choice.index) return
    if (choice.delta) this.#readDelta(choice.delta)
    else if (choice.message) {
      const calls = choice.message.tool_calls?.map((call, index) => ({ ...call, index }))
      this.#readDelta({ ...choice.message, tool_calls: calls })
    }
    // A later `stop` must not hide that the reply was cut.
    if (choice.finish_reason && this.#finish !== 'length') this.#finish = finishOf(choice.finish_reason)
    if (this.#finish === 'refused') this.#refused = true
  }

  #readDelta(delta: Delta): void {
    const { content } = delta
    if (delta.reasoning_content) this.#addReasoning('reasoning_content', delta.reasoning_content)
    else if (typeof delta.reasoning === 'string') this.#addReasoning('reasoning', delta.reasoning)
    if (typeof content === 'string') this.#addText(content)
    else if (content) {
      for (const { text, thinking = [] } of content) {
        for (const thought of thinking) this.#addReasoning('reasoning', thought.text)
        this.#addText(text)
      }
    }
    if (delta.refusal) {
      this.#refused = true
      this.#text += delta.refusal
    }
    if (delta.extra_content) this.#fields.extra_content = delta.extra_content
    if (delta.reasoning_details) {
      for (const detail of delta.reasoning_details) addReasoningDetail(this.#details, detail)
    }
    if (delta.tool_calls?.length) {
      for (const call of delta.tool_calls) addCallDelta(this.#calls, call)
      this.listener.progress()
    }
  }

  #addText(text: string | undefined): void {
    if (!text) return
    this.#text += text
    this.listener.text(text)
  }

  #addReasoning(field: 'reasoning' | 'reasoning_content', text: string | undefined): void {
    if (!text) return
    this.#fields[field] = (this.#fields[field] ?? '') + text
    this.listener.reasoning(text)
  }
}
