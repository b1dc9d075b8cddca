import { isSummary } from './apply-compaction.js'
import { openApprovals, stepMessages } from './conversation.js'
import { endsDraft, type SessionEvent, type StoredEvent } from './events.js'
import type { LogState } from './log-state.js'
import { messageOfRecord } from './message-of.js'
import type { Message, Todo } from './messages.js'
import { advance, type Progress } from './progress.js'
import type { Approval } from './records.js'
import { type SessionStatus, statusOf } from './standing.js'
import { addUsage, type Usage } from './usage.js'

/** A view holds the newest messages only, so that it stays small for days. `transcript()` has them all. */
const MESSAGES_IN_VIEW = 1000

/** What a UI shows of a session. */
export interface SessionView {
  status: SessionStatus
  messages: readonly Message[]
  /** The text of the reply that is streaming. */
  draft: string
  approvals: readonly Approval[]
  todos: readonly Todo[]
  /** For the whole session. */
  usage: Usage
  /** The latest record that it shows. */
  seq: number
  progress: Progress
}

export function viewOf({ seq, conversation, progress }: LogState, draft: string): SessionView {
  const { messages, step, todos, usage } = conversation
  return {
    status: statusOf(progress),
    messages: [
      ...messages.filter((message) => !isSummary(message)),
      ...(step ? stepMessages(step) : []),
    ].slice(-MESSAGES_IN_VIEW),
    draft,
    approvals: openApprovals(conversation),
    todos,
    usage,
    seq,
    progress,
  }
}

/** The view after an event. One that it already shows changes nothing. */
export function updateView(view: SessionView, event: SessionEvent): SessionView {
  if (event.type === 'text.delta') return { ...view, draft: view.draft.slice(0, event.offset) + event.text }
  if (event.seq === undefined || event.seq <= view.seq) return view
  const progress = advance(view.progress, event)
  const message = messageOfRecord(event)
  return {
    status: statusOf(progress),
    messages: message ? [...view.messages.slice(1 - MESSAGES_IN_VIEW), message] : view.messages,
    draft: endsDraft(event) ? '' : view.draft,
    approvals: approvalsAfter(view.approvals, event, progress),
    todos: (event.type === 'tool.ended' && event.todos) || view.todos,
    usage: 'usage' in event && event.type !== 'turn.ended' ? addUsage(view.usage, event.usage) : view.usage,
    seq: event.seq,
    progress,
  }
}

function approvalsAfter(
  approvals: readonly Approval[],
  event: StoredEvent,
  { turn }: Progress,
): readonly Approval[] {
  if (event.type === 'approval.requested')
    return [...approvals, { callId: event.callId, name: event.name, input: event.input }]
  const open = approvals.filter(({ callId }) => turn?.calls.some(({ awaiting }) => awaiting.includes(callId)))
  return open.length === approvals.length ? approvals : open
}
