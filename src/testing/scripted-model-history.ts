import { estimateTokenCount } from 'tokenx'
import { parseOrText } from '../models/wire-json.js'
import type { ScriptedMessage, ScriptedRequest } from './scripted-model-steps.js'

const TOKENS_PER_MESSAGE = 3
const TOKENS_PER_IMAGE = 800

const textOf = ({ content }: ScriptedMessage): string =>
  Array.isArray(content) ? content.map(({ text }) => text ?? '').join('') : (content ?? '')

const textsOf = (message: ScriptedMessage): string[] => [
  textOf(message),
  ...(message.tool_calls ?? []).map((call) => call.function.name + call.function.arguments),
]

export const isSummaryRequest = ({ messages }: ScriptedRequest): boolean => {
  const last = messages.findLast(({ role }) => role === 'user')
  return last !== undefined && textOf(last).startsWith('Write a summary of the conversation')
}

/** A request's input tokens, as a scripted model counts them by default. */
export function countRequestTokens({ messages, tools }: ScriptedRequest): number {
  let tokens = tools ? estimateTokenCount(JSON.stringify(tools.map((tool) => tool.function))) : 0
  for (const message of messages) {
    const images = Array.isArray(message.content)
      ? message.content.filter((part) => part.image_url).length
      : 0
    tokens += TOKENS_PER_MESSAGE + images * TOKENS_PER_IMAGE + estimateTokenCount(textsOf(message).join(' '))
  }
  return tokens
}

/** Why a strict provider would reject these messages, if it would. */
export function historyFault(messages: ScriptedMessage[], strictTurnOrder: boolean): string | undefined {
  const seen = new Set<string>()
  const open = new Set<string | undefined>()
  for (const [index, message] of messages.entries()) {
    const { role, tool_calls: calls = [] } = message
    const at = `messages[${index}]`
    if (!textsOf(message).every((text) => text.isWellFormed())) return `${at} holds ill-formed Unicode`
    if (role === 'tool') {
      if (!open.delete(message.tool_call_id)) return `${at} answers no open tool call`
      continue
    }
    if (open.size > 0) return `${at} follows a tool call that has no result`
    if (role === 'system' && index > 0) return `${at} is a late system message`
    if (role === 'assistant' && !textOf(message) && calls.length === 0)
      return `${at} is an empty assistant message`
    if (strictTurnOrder && role === 'user' && messages[index - 1]?.role === 'tool') {
      return `${at} is a user message right after a tool result`
    }
    for (const call of calls) {
      if (seen.has(call.id)) return `${at} repeats the tool call id ${call.id}`
      if (typeof parseOrText(call.function.arguments) !== 'object')
        return `${at} has arguments that are not JSON`
      seen.add(call.id)
      open.add(call.id)
    }
  }
  if (open.size > 0) return 'the last tool call has no result'
  return messages.some(({ role }) => role === 'user') ? undefined : 'there is no user message'
}
