import type { AssistantMessage, Message, ToolMessage } from './messages.js'
import type { LogRecord, RecordOf } from './records.js'

/** The message that one of turnwise's own records brings, if any. */
export function messageOfRecord(record: LogRecord): Message | undefined {
  const { seq } = record
  switch (record.type) {
    case 'turn.started':
      return { role: 'user', content: record.content, seq }
    case 'message.joined':
      return { role: 'user', content: record.content, seq, kind: 'steer' }
    case 'notice':
      return { role: 'user', content: record.text, seq, kind: 'notice' }
    case 'reply.ended':
      return replyMessage(record)
    case 'tool.ended':
      return resultMessage(record)
    default:
      return undefined
  }
}

export function replyMessage({
  text,
  toolCalls,
  providerState,
  seq,
}: RecordOf<'reply.ended'>): AssistantMessage | undefined {
  // Providers reject an assistant message with nothing in it.
  if (!toolCalls && text.trim() === '') return undefined
  const message: AssistantMessage = { role: 'assistant', content: text, seq }
  if (toolCalls)
    message.toolCalls = toolCalls.map((call) => ({
      callId: call.callId,
      name: call.name,
      arguments: call.arguments,
    }))
  if (providerState) message.providerState = providerState
  return message
}

export function resultMessage({ callId, name, content, isError, seq }: RecordOf<'tool.ended'>): ToolMessage {
  const message: ToolMessage = { role: 'tool', callId, name, content, seq }
  if (isError) message.isError = true
  return message
}
