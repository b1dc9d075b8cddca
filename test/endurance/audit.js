// Holds the store against the ledger and against what the model saw, once the workers have ended.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { createHarness, defineAgent } from 'turnwise'
import { noted } from './ledger.js'
import { NAMES_A_FAILURE } from './model.js'

/** A turn may fail on a fault that the model was made to have, or when five kills let it make no progress. */
const isRightful = ({ code, message }) => code === 'crash_loop' || NAMES_A_FAILURE.test(message)

export function tally(names) {
  const counts = {}
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1
  return counts
}

async function readSessions(folder, model) {
  const agent = defineAgent({ model: model.spec })
  const harness = await createHarness({ agent, store: join(folder, 'sessions.db') })
  const sessions = []
  for (const info of (await harness.list()).sessions) {
    const reader = await harness.read(info.id)
    const records = []
    while (records.length < info.seq) {
      const page = await reader.records({ after: records.length, limit: 1000 })
      assert.equal(page.at(-1)?.seq, records.length + page.length, `The log of ${info.id} has a gap.`)
      records.push(...page)
    }
    sessions.push({ ...info, records, transcript: await reader.transcript() })
  }
  await harness.close()
  return sessions
}

function checkInput(ledger, model, sessions, of) {
  const copies = tally(sessions.flatMap(({ transcript }) => transcript.map(({ content }) => content)))
  const turnOf = new Map(of('turn.started', 'message.joined').map(({ id, turnId }) => [id, turnId]))
  const endOf = new Map(of('turn.ended').map(({ turnId, status }) => [turnId, status]))
  for (const { id } of ledger('acknowledged')) {
    assert.equal(copies[id], 1, `The acknowledged "${id}" is in the transcript ${copies[id] ?? 0} times.`)
    const status = endOf.get(turnOf.get(id))
    assert(status, `The turn of "${id}" never ended.`)
    assert(status !== 'completed' || model.read.has(id), `The model never got "${id}".`)
  }
  const answers = new Map(of('approval.answered').map(({ callId, approved }) => [callId, approved]))
  for (const { callId, approved } of ledger('answers'))
    assert.equal(answers.get(callId), approved, `The acknowledged answer to ${callId} was lost.`)
  for (const { tool, callId } of ledger('runs'))
    assert(tool !== 'guarded' || answers.get(callId), `${callId} ran with no approval.`)
}

function checkCalls(runs, of) {
  const runsOf = tally(runs.map(({ n }) => n))
  const results = tally(of('tool.ended').map(({ callId }) => callId))
  const ran = new Set(runs.map(({ callId }) => callId))
  for (const { tool, n, callId } of runs) {
    assert(n > 0, `${callId} ran, though its reply broke off.`)
    assert(tool === 'safe' || runsOf[n] === 1, `The 'never' call ${callId} ran ${runsOf[n]} times.`)
    assert(results[callId], `${callId} ran, and the log has no result for it.`)
  }
  for (const { callId } of of('reply.ended').flatMap(({ toolCalls = [] }) => toolCalls))
    assert.equal(results[callId], 1, `${callId} has ${results[callId] ?? 0} results.`)
  for (const { callId, isError } of of('tool.ended'))
    assert(isError || ran.has(callId), `${callId} never ran.`)
  return { toolRuns: runs.length, safeCallsRunAgain: runs.length - ran.size }
}

/** Throws at the first broken promise. Gives counts of what the run went through. */
export async function audit(folder, model) {
  const sessions = await readSessions(folder, model)
  const records = sessions.flatMap((session) => session.records)
  const of = (...types) => records.filter(({ type }) => types.includes(type))
  const ledger = (kind) => noted(folder, kind)

  assert.deepEqual(model.invalid(), [], 'The model got invalid requests.')
  for (const { id, status, records } of sessions) {
    assert.equal(status, 'idle', `${id} is stuck.`)
    const last = records.findLast(({ type }) => type === 'turn.ended')
    assert.equal(last?.status, 'completed', `${id} did not recover: ${last?.error?.message}`)
  }
  const errors = of('turn.ended').flatMap(({ error }) => error ?? [])
  for (const { code, message } of errors)
    assert(isRightful({ code, message }), `A turn failed with ${code}: ${message}`)
  checkInput(ledger, model, sessions, of)

  return {
    ...checkCalls(ledger('runs'), of),
    unknownOutcomes: of('tool.ended').filter(({ content }) => content.includes('outcome is unknown')).length,
    acknowledgedMessages: new Set(ledger('acknowledged').map(({ id }) => id)).size,
    steered: of('message.joined').length,
    answeredApprovals: ledger('answers').length,
    modelRequests: model.requests,
    modelFailures: model.failures,
    resumedTurns: of('turn.resumed').length,
    turns: tally(of('turn.ended').map(({ status, error }) => error?.code ?? status)),
    compactions: tally(
      of('compaction.ended').map(({ reason, stale, error }) => (error ? 'failed' : stale ? 'stale' : reason)),
    ),
    turnErrors: tally(errors.map(({ message }) => message.replace(/about \d+/, 'about N'))),
  }
}
