import { type AGUIEvent, EventType, type Message } from '@ag-ui/core'
import * as z from 'zod'
import type { SessionEvent } from '../../conversation/events.js'
import { textOf } from '../../conversation/messages.js'
import type { RecordOf, TurnResult } from '../../conversation/records.js'
import { approvalPayload, type RunInput } from './input.js'

/** The same on every replay, so that a front end's copy of a message can be recognized. */
const messageIdOf = ({ turnId, seq }: { turnId: string; seq: number }) => `${turnId}#${seq}`

/** Turns a session's events into AG-UI's. It tracks what the front end holds, since only a snapshot takes text back. */
export class Translator {
  #held: Message[]
  /** The id of the reply in the making, and the text of it that was sent. */
  #replyId = ''
  #draft = ''
  #reasoningId?: string

  constructor(
    private readonly input: RunInput,
    private readonly emit: (event: AGUIEvent) => void,
  ) {
    // A front end keeps these two kinds for as long as no snapshot has any.
    this.#held = input.messages.filter(({ role }) => role !== 'reasoning' && role !== 'activity') as Message[]
  }

  /** What the front end got of these turns after `seq`, on an earlier post, is about to be sent again. */
  start(turnIds: ReadonlySet<string>, seq: number): void {
    const { threadId, runId } = this.input
    this.emit({ type: EventType.RUN_STARTED, threadId, runId, protocolVersion: '1.0' })
    const kept = this.#held.filter(({ id }) => {
      const mark = id.lastIndexOf('#')
      return mark < 0 || !turnIds.has(id.slice(0, mark)) || Number(id.slice(mark + 1)) <= seq
    })
    this.#replyId = `${runId}#${seq}`
    if (kept.length === this.#held.length) return
    this.#held = kept
    this.#snapshot()
  }

  take(event: SessionEvent): void {
    if (event.type === 'model.started') this.#replyId = messageIdOf(event)
    else if (event.type === 'reasoning.delta') this.#reason(event.text)
    else if (event.type === 'text.delta') this.#say(event.text)
    else if (event.type === 'reply.ended') this.#endReply(event)
    else if (event.type === 'reply.discarded' || event.type === 'turn.ended') this.#discard()
    else if (event.type === 'tool.ended') {
      const [id, toolCallId, content] = [messageIdOf(event), event.callId, textOf(event.content)]
      this.emit({ type: EventType.TOOL_CALL_RESULT, messageId: id, toolCallId, content, role: 'tool' })
      this.#held.push({ id, role: 'tool', toolCallId, content })
    }
  }

  finish({ status, error, approvals = [], output }: TurnResult): void {
    this.#discard()
    if (error) {
      this.emit({ type: EventType.RUN_ERROR, code: error.code, message: error.message })
      return
    }
    const interrupts = approvals.map(({ callId, name, input }) => ({
      id: callId,
      reason: 'tool_call',
      toolCallId: callId,
      message: `Allow ${name}?`,
      responseSchema: z.toJSONSchema(approvalPayload),
      metadata: { name, input },
    }))
    this.emit({
      type: EventType.RUN_FINISHED,
      threadId: this.input.threadId,
      runId: this.input.runId,
      result: output ?? undefined,
      ...(status === 'waiting' && { outcome: { type: 'interrupt', interrupts } }),
      ...(status === 'cancelled' && { outcome: { type: 'cancelled' } }),
    })
  }

  #reason(delta: string): void {
    if (!this.#reasoningId) {
      this.#reasoningId = crypto.randomUUID()
      this.emit({ type: EventType.REASONING_START, messageId: this.#reasoningId })
      this.emit({ type: EventType.REASONING_MESSAGE_START, messageId: this.#reasoningId, role: 'reasoning' })
    }
    this.emit({ type: EventType.REASONING_MESSAGE_CONTENT, messageId: this.#reasoningId, delta })
  }

  #say(delta: string): void {
    if (this.#reasoningId) {
      this.emit({ type: EventType.REASONING_MESSAGE_END, messageId: this.#reasoningId })
      this.emit({ type: EventType.REASONING_END, messageId: this.#reasoningId })
      this.#reasoningId = undefined
    }
    if (delta === '') return
    const messageId = this.#replyId
    if (this.#draft === '') this.emit({ type: EventType.TEXT_MESSAGE_START, messageId, role: 'assistant' })
    this.emit({ type: EventType.TEXT_MESSAGE_CONTENT, messageId, delta })
    this.#draft += delta
  }

  /** Gives whether there was any text to end. */
  #endText(rest = ''): boolean {
    this.#say(rest)
    const hadText = this.#draft !== ''
    if (hadText) this.emit({ type: EventType.TEXT_MESSAGE_END, messageId: this.#replyId })
    this.#draft = ''
    return hadText
  }

  #endReply({ text, toolCalls }: RecordOf<'reply.ended'>): void {
    if (!text.startsWith(this.#draft)) this.#discard()
    if (!this.#endText(text.slice(this.#draft.length)) && !toolCalls) return
    const parentMessageId = this.#replyId
    for (const { callId: toolCallId, name: toolCallName, arguments: delta } of toolCalls ?? []) {
      this.emit({ type: EventType.TOOL_CALL_START, toolCallId, toolCallName, parentMessageId })
      this.emit({ type: EventType.TOOL_CALL_ARGS, toolCallId, delta })
      this.emit({ type: EventType.TOOL_CALL_END, toolCallId })
    }
    this.#held.push({
      id: parentMessageId,
      role: 'assistant',
      content: text || undefined,
      toolCalls: toolCalls?.map(({ callId: id, name, arguments: json }) => ({
        id,
        type: 'function',
        function: { name, arguments: json },
      })),
    })
  }

  #discard(): void {
    if (this.#endText()) this.#snapshot()
  }

  #snapshot(): void {
    this.emit({ type: EventType.MESSAGES_SNAPSHOT, messages: this.#held })
  }
}
