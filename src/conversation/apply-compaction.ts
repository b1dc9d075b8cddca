import type { Conversation } from './conversation.js'
import { type Message, type Todo, textOf } from './messages.js'
import type { CompactionPlan } from './records.js'

const SUMMARY_HEADING = 'The earlier part of this conversation was replaced by this summary:'
const EVICTION_NOTE = 'The earlier part of this conversation was removed to save room.'
const TODO_HEADING = 'Open items on your todo list:'
const NO_ARGUMENTS = '{"note":"The call got its arguments. They were removed here, to save room."}'

/** The conversation after a compaction. Its context starts with the summary and the open todos. */
export function applyCompaction(state: Conversation, plan: CompactionPlan, seq: number): Conversation {
  const summary = plan.summary ?? state.summary
  const cut = plan.cut ?? state.cut
  const heading = summary ? `${SUMMARY_HEADING}\n\n${summary}` : cut !== undefined && EVICTION_NOTE
  const content = [heading, listOpenTodos(state.todos)].filter(Boolean).join('\n\n')
  const head: Message[] = content ? [{ role: 'user', content, seq, kind: 'summary' }] : []
  const kept = keptMessages(state.messages, plan).filter((message) => !isSummary(message))
  return { ...state, messages: [...head, ...kept], summary, cut, reads: {}, counted: undefined }
}

/** The summary in a context that the app's fold has changed, without what `applyCompaction` puts around it. */
export function summaryOf(messages: readonly Message[]): string | undefined {
  const text = textOf(messages.find(isSummary)?.content ?? '')
  const todosAt = text.lastIndexOf(TODO_HEADING)
  const heading = todosAt < 0 ? text : text.slice(0, todosAt)
  return heading.replace(SUMMARY_HEADING, '').replace(EVICTION_NOTE, '').trim() || undefined
}

/** The messages that a plan leaves, rewritten as it says. */
export function keptMessages(
  messages: readonly Message[],
  { cut, keep = [], rewrite = [], clearArguments = [] }: CompactionPlan,
): Message[] {
  const start = cut === undefined ? 0 : indexOfCut(messages, cut)
  const pinned = new Set(keep)
  const rewritten = new Map(rewrite.map(({ seq, callId = '', content }) => [`${seq} ${callId}`, content]))
  return messages
    .filter((message, index) => index >= start || pinned.has(message.seq))
    .map((message) => {
      const callId = message.role === 'tool' ? message.callId : ''
      const content = rewritten.get(`${message.seq} ${callId}`) ?? rewritten.get(`${message.seq} `)
      return content === undefined ? message : { ...message, content }
    })
    .map((message) => (clearArguments.includes(message.seq) ? withoutArguments(message) : message))
}

function withoutArguments(message: Message): Message {
  if (message.role !== 'assistant') return message
  return { ...message, toolCalls: message.toolCalls?.map((call) => ({ ...call, arguments: NO_ARGUMENTS })) }
}

/** A newer compaction has cut past the message that this plan keeps. */
export function isOvertaken({ messages, cut }: Conversation, plan: CompactionPlan): boolean {
  if (plan.cut === undefined) return false
  const index = messages.findIndex((message) => message.seq === plan.cut)
  return index < (cut === undefined ? 0 : indexOfCut(messages, cut))
}

export const isSummary = (message: Message): boolean => message.role === 'user' && message.kind === 'summary'

function indexOfCut(messages: readonly Message[], cut: number): number {
  const exact = messages.findIndex((message) => message.seq === cut)
  if (exact >= 0) return exact
  // Under another `records.version`, the message that the cut names may not exist.
  const next = messages.findIndex(
    (message) => message.seq > cut && message.role !== 'tool' && !isSummary(message),
  )
  return next >= 0 ? next : messages.length
}

function listOpenTodos(todos: readonly Todo[]): string {
  const lines = todos
    .filter(({ status }) => status !== 'completed')
    .map(({ status, content }) => `- [${status}] ${content}`)
  return lines.length > 0 ? `${TODO_HEADING}\n${lines.join('\n')}` : ''
}
