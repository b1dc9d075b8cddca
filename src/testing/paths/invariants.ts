import { deepStrictEqual, ok } from 'node:assert'
import { isOvertaken } from '../../conversation/apply-compaction.js'
import { applyRecord, EMPTY_LOG } from '../../conversation/log-state.js'
import type { Message } from '../../conversation/messages.js'
import { type LogRecord, type RecordOf, wasApplied } from '../../conversation/records.js'
import { findHistoryFault } from '../../conversation/validity.js'
import type { ScriptedRequest } from '../scripted-model-steps.js'
import type { ToolRun } from './cast.js'
import { LIMIT } from './script.js'

/** A session that has run to its end. */
export interface Outcome {
  records: readonly LogRecord[]
  runs: readonly ToolRun[]
  transcript: readonly Message[]
  /** The requests of its turns, each with the number of records that were stored by then. */
  requests: readonly { request: ScriptedRequest; seq: number }[]
}

const only = <Type extends LogRecord['type']>(records: readonly LogRecord[], type: Type) =>
  records.filter((record) => record.type === type) as RecordOf<Type>[]

/** What holds of every session, whatever happened to it. These read the log alone, and trust no guard. */
export function checkInvariants(outcome: Outcome): void {
  checkMessages(outcome)
  checkCalls(outcome)
  checkCompactions(outcome)
  checkRequestsExtend(outcome)
}

function checkMessages({ records, transcript }: Outcome): void {
  const ids = (some: readonly { id: string }[]) => some.map(({ id }) => id)
  const taken = [...only(records, 'turn.started'), ...only(records, 'message.joined')]
  deepStrictEqual(
    ids([...taken, ...only(records, 'message.withdrawn')]).sort(),
    ids(only(records, 'message.received')).sort(),
    'A message was lost, or was taken twice.',
  )
  deepStrictEqual(
    only(records, 'turn.ended').map(({ turnId }) => turnId),
    ids(only(records, 'turn.started')),
    'A turn did not end exactly once.',
  )
  ok(
    taken.every(({ seq }) => transcript.some((message) => message.seq === seq)),
    'The transcript lacks a message.',
  )
}

function checkCalls({ records, runs, transcript }: Outcome): void {
  for (const { callId, name, safe } of only(records, 'reply.ended').flatMap(
    ({ toolCalls = [] }) => toolCalls,
  )) {
    const ofCall = <Item extends { callId: string }>(items: readonly Item[]) =>
      items.filter((item) => item.callId === callId)
    const results = ofCall(only(records, 'tool.ended')).length
    ok(results === 1, `A call to ${name} has ${results} results.`)
    ok(
      safe || ofCall(runs).length <= 1,
      `${name} is not safe to replay, and one call to it ran ${ofCall(runs).length} times.`,
    )
    const mayRun =
      ofCall(only(records, 'approval.requested')).length === 0 ||
      ofCall(only(records, 'approval.answered'))[0]?.approved
    ok(mayRun || ofCall(runs).length === 0, `A call to ${name} ran with no approval.`)
  }
  const fault = findHistoryFault(transcript)
  ok(!fault, `The history is invalid: ${fault}.`)
}

function checkCompactions({ records }: Outcome): void {
  let state = EMPTY_LOG
  let overflows = 0
  let startedUnder = { turnId: '', model: state.conversation.turnModel }
  for (const record of records) {
    const { conversation, progress } = state
    if (
      record.type === 'reply.ended' ||
      record.type === 'turn.ended' ||
      ('next' in record && record.next === 'fallback')
    )
      overflows = 0
    if (record.type === 'compaction.started' && record.reason === 'overflow')
      ok(++overflows === 1, 'One model call was compacted for an overflow twice.')
    if (record.type === 'compaction.started' && record.reason === 'background')
      startedUnder = { turnId: record.turnId, model: conversation.turnModel }
    if (record.type === 'compaction.ended' && record.reason === 'background' && wasApplied(record)) {
      const isStale =
        isOvertaken(conversation, conversation.background?.plan ?? {}) ||
        conversation.turnModel?.id !== startedUnder.model?.id
      ok(!isStale, 'A stale summary was applied.')
      const startsTurn = record.turnId !== startedUnder.turnId && progress.turn?.steps === 0
      ok(
        startsTurn || record.tokensBefore > LIMIT,
        'A summary was applied in the middle of a turn that was under the limit.',
      )
    }
    state = applyRecord(state, record)
  }
  const unreported = only(records, 'compaction.started').length - only(records, 'compaction.ended').length
  ok(
    unreported === (state.progress.summary?.status === 'ready' ? 1 : 0),
    'A compaction was not reported exactly once.',
  )
}

function checkRequestsExtend({ records, requests }: Outcome): void {
  for (const [index, { request, seq }] of requests.entries()) {
    const before = requests[index - 1]
    if (!before || only(records.slice(before.seq, seq), 'compaction.ended').some(wasApplied)) continue
    const { messages, tools } = before.request
    deepStrictEqual(
      [request.tools, request.messages.slice(0, messages.length)],
      [tools, messages],
      'A request does not extend the one before it.',
    )
  }
}
