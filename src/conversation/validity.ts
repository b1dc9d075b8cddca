import type { Content, Message } from './messages.js'

/** What a provider would reject in these messages, if anything. */
export function findHistoryFault(messages: readonly Message[]): string | undefined {
  let unanswered: string[] = []
  for (const [index, message] of messages.entries()) {
    if (!['user', 'assistant', 'tool'].includes(message.role))
      return `message ${index} has the role "${message.role}"`
    if (!isContent(message.content))
      return `the content of message ${index} is neither text nor a list of parts`
    if (message.role === 'tool') {
      if (unanswered.shift() !== message.callId)
        return `message ${index} is a result with no call just before it`
      continue
    }
    if (unanswered.length > 0) break
    if (message.role === 'assistant') unanswered = message.toolCalls?.map(({ callId }) => callId) ?? []
    if (message.content.length === 0 && unanswered.length === 0) return `message ${index} is empty`
  }
  return unanswered.length > 0 ? `the tool call ${unanswered[0]} has no result` : undefined
}

export function isContent(content: unknown): content is Content {
  if (!Array.isArray(content)) return typeof content === 'string'
  return content.every((part) =>
    part?.type === 'image'
      ? typeof part.mediaType === 'string' && typeof part.data === 'string'
      : part?.type === 'text' && typeof part.text === 'string',
  )
}
