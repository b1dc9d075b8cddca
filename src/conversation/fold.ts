import { type AppFold, foldAppRecord } from './app-records.js'
import { applyCompaction } from './apply-compaction.js'
import { clipMiddle } from './clip.js'
import { type Conversation, type OpenStep, stepMessages } from './conversation.js'
import { CONTEXT_OVERFLOW_CODE, messageOf } from './errors.js'
import { messageOfRecord, replyMessage, resultMessage } from './message-of.js'
import { type Message, textOf } from './messages.js'
import { type LogRecord, type RecordOf, type TurnResult, wasApplied } from './records.js'
import { addUsage } from './usage.js'

export interface FoldOptions {
  fold?: AppFold
  /** Told of each app record that the app's fold could not take. */
  onSkip?: (seq: number, reason: string) => void
}

const NEW_STEP: OpenStep = { results: [], approvals: [], deferred: [] }
const KEPT_OF_OVERSIZED_MESSAGE = 1000

/** The one fold from records to model context. A live session and a reopened one both run it. */
export function fold(before: Conversation, record: LogRecord, options: FoldOptions): Conversation {
  const spent = 'usage' in record && record.type !== 'turn.ended' ? record.usage : undefined
  const state = spent ? { ...before, usage: addUsage(before.usage, spent) } : before
  const step = state.step ?? NEW_STEP
  switch (record.type) {
    case 'message.received':
      return {
        ...state,
        inbox: [...state.inbox, { id: record.id, content: record.content, seq: record.seq }],
      }
    case 'message.withdrawn':
      return leaveInbox(state, record.id)
    case 'message.joined':
      return say(leaveInbox(state, record.id), record)
    case 'turn.started':
      return say(
        { ...leaveInbox(state, record.id), answer: { text: '' }, turnModel: state.chosenModel },
        record,
      )
    case 'notice':
      return say(state, record)
    case 'turn.ended':
      return endTurn(closeStep(state, options), record)
    case 'model.changed':
      return { ...state, chosenModel: record.model, learnedWindow: undefined }
    case 'model.started':
      return { ...withRequest(state, record.seq), step }
    case 'reply.ended':
      return closeStepIfDone(takeReply(state, step, record), options)
    case 'reply.discarded':
      return takeFailure(state, record)
    case 'approval.requested': {
      const { callId, name, input, via } = record
      return { ...state, step: { ...step, approvals: [...step.approvals, { callId, name, input, via }] } }
    }
    case 'approval.answered': {
      const answer = { approved: record.approved, reason: record.reason }
      const approvals = step.approvals.map((asked) =>
        asked.callId === record.callId ? { ...asked, answer } : asked,
      )
      return { ...state, step: { ...step, approvals } }
    }
    case 'tool.ended':
      return closeStepIfDone(takeResult(state, step, record), options)
    case 'compaction.started':
      return record.reason === 'background' ? { ...state, background: {} } : state
    case 'summary.ready':
      return { ...state, background: { ...state.background, plan: record.plan } }
    case 'compaction.ended':
      return endCompaction(state, record)
    case 'session.forked':
      return { ...state, inbox: [], reads: {}, background: undefined }
    default:
      if (!('record' in record)) return state
      if (state.step) return { ...state, step: { ...step, deferred: [...step.deferred, record] } }
      return foldOrSkip(state, record, options)
  }
}

function leaveInbox(state: Conversation, id: string): Conversation {
  return { ...state, inbox: state.inbox.filter((message) => message.id !== id) }
}

function say(state: Conversation, record: LogRecord): Conversation {
  return { ...state, messages: state.messages.concat(messageOfRecord(record) ?? []) }
}

/** The app's fold may leave a running turn with nothing to answer, which providers reject. */
function withRequest(state: Conversation, seq: number): Conversation {
  if ((state.messages.at(-1)?.role ?? 'assistant') !== 'assistant') return state
  return { ...state, messages: [...state.messages, { role: 'user', kind: 'notice', content: 'Go on.', seq }] }
}

function takeReply(state: Conversation, step: OpenStep, record: RecordOf<'reply.ended'>): Conversation {
  const { model, tokens, text, seq, cutOff, toolCalls } = record
  const reply = replyMessage(record)
  const answer = state.answer.cutOff ? { text: state.answer.text + text } : { text, seq }
  return {
    ...state,
    step: { ...step, reply },
    answer: cutOff && !toolCalls ? { ...answer, cutOff } : answer,
    counted: tokens ? { model, tokens, length: state.messages.length + (reply ? 1 : 0) } : undefined,
  }
}

function takeFailure(state: Conversation, { error, model, next }: RecordOf<'reply.discarded'>): Conversation {
  if (next === 'fallback') return { ...state, failure: error, hadSetback: true }
  if (error?.kind !== 'overflow' || !model) return { ...state, failure: error }
  return {
    ...state,
    failure: error,
    learnedWindow: error.window
      ? { model, tokens: error.window, configured: error.configuredWindow }
      : state.learnedWindow,
    counted: error.tokens ? { model, tokens: error.tokens, length: state.messages.length } : state.counted,
  }
}

function takeResult(state: Conversation, step: OpenStep, record: RecordOf<'tool.ended'>): Conversation {
  const approvals = step.approvals.filter(({ callId, via }) => (via ?? callId) !== record.callId)
  return {
    ...state,
    step: { ...step, approvals, results: [...step.results, resultMessage(record)] },
    reads: record.reads ? { ...state.reads, ...record.reads } : state.reads,
    todos: record.todos ?? state.todos,
    ...(record.jobs && { jobs: record.jobs }),
  }
}

function closeStepIfDone(state: Conversation, options: FoldOptions): Conversation {
  const open = (state.step?.reply?.toolCalls?.length ?? 0) - (state.step?.results.length ?? 0)
  return open > 0 ? state : closeStep(state, options)
}

function closeStep({ step, ...state }: Conversation, options: FoldOptions): Conversation {
  if (!step) return state
  const closed: Conversation = { ...state, messages: state.messages.concat(stepMessages(step)) }
  return step.deferred.reduce((next, record) => foldOrSkip(next, record, options), closed)
}

function foldOrSkip(
  state: Conversation,
  record: RecordOf<`app.${string}`>,
  options: FoldOptions,
): Conversation {
  try {
    return foldAppRecord(state, record, options.fold)
  } catch (error) {
    options.onSkip?.(record.seq, messageOf(error))
    return state
  }
}

export function resultOfRecord({ status, text, usage, error }: RecordOf<'turn.ended'>): TurnResult {
  return error ? { status, text, usage, error } : { status, text, usage }
}

function endTurn(state: Conversation, record: RecordOf<'turn.ended'>): Conversation {
  const ended = {
    ...state,
    result: resultOfRecord(record),
    failure: undefined,
    compactionError: undefined,
    hadSetback: undefined,
  }
  if (record.error?.code !== CONTEXT_OVERFLOW_CODE) return ended
  // The server may have been given a larger window since, and only another request can show it.
  ended.learnedWindow = undefined
  if (state.hadSetback) return ended
  // A message that can never fit would fail every later turn too.
  const lastAnswer = state.messages.findLastIndex(
    (message) => message.role !== 'user' || message.kind === 'summary',
  )
  const messages = state.messages.map((message, index) =>
    index > lastAnswer ? clipOversized(message) : message,
  )
  return { ...ended, messages, counted: undefined }
}

function clipOversized(message: Message): Message {
  const text = textOf(message.content)
  if (message.content === text && text.length <= 2 * KEPT_OF_OVERSIZED_MESSAGE) return message
  const advice = 'This message was too long for the context window, and was not answered.'
  return { ...message, content: clipMiddle(text, KEPT_OF_OVERSIZED_MESSAGE, advice) }
}

function endCompaction(state: Conversation, record: RecordOf<'compaction.ended'>): Conversation {
  const inBackground = record.reason === 'background'
  const plan = inBackground ? state.background?.plan : record.plan
  const next = inBackground
    ? { ...state, background: undefined }
    : { ...state, compactionError: record.error, hadSetback: state.hadSetback || record.threw }
  return plan && wasApplied(record) ? applyCompaction(next, plan, record.seq) : next
}
