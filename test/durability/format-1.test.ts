import { copyFileSync, readFileSync } from 'node:fs'
import { createHarness } from 'turnwise'
import { expect, onTestFinished, test } from 'vitest'
import { fixtureAgent } from '../fixtures/format-1-agent.js'
import { said, tempStore } from '../support/agent.ts'

const fixture = (name) => new URL(`../fixtures/${name}`, import.meta.url)
const expected = JSON.parse(readFileSync(fixture('format-1.json'), 'utf8'))

async function openFixture(options) {
  const store = tempStore()
  copyFileSync(fixture('format-1.db'), store)
  const { agent, model } = fixtureAgent(() => 'Done.', options)
  const harness = await createHarness({ agent, store })
  onTestFinished(() => harness.close())
  return { harness, model }
}

test('a store of format 1, with each kind of record, reads whole', async () => {
  const { harness } = await openFixture()
  const types = new Set()
  const read = {}
  for (const { id, meta, seq } of (await harness.list()).sessions) {
    const session = await harness.read(id)
    read[id] = { transcript: await session.transcript(), context: await session.context() }
    expect([meta, await session.context({ at: seq })]).toEqual([{ user: 'u1' }, read[id].context])
    for (const { type } of await session.records({ limit: 1000 })) types.add(type)
  }
  expect(read).toEqual(expected)
  expect([...types].sort().join(' ')).toBe(
    'app.signal approval.answered approval.requested compaction.delayed compaction.ended compaction.requested ' +
      'compaction.retried compaction.started message.joined message.received message.withdrawn model.changed ' +
      'model.started notice reply.discarded reply.ended retry.granted session.forked summary.awaited summary.ready ' +
      'tool.ended tool.started tool.suspended turn.cancelling turn.ended turn.resumed turn.started',
  )
})

test('its unfinished work goes on, and each session takes another turn', async () => {
  let runs = 0
  const { harness, model } = await openFixture({ execute: () => `run ${++runs}` })
  const [resumed, ...others] = await harness.resume()
  expect([resumed.id, (await resumed.settled()).text, others]).toEqual(['cut off', 'Done.', []])
  expect(said(model.requests[0]).slice(-2)).toEqual([
    expect.stringContaining('outcome is unknown'),
    'tool: run 1',
  ])

  const waiting = await harness.open('waiting')
  await waiting.approve((await waiting.settled()).approvals[0].callId)
  await waiting.settled()
  expect([runs, said(model.requests.at(-1)).at(-1)]).toEqual([2, 'user: Queued'])

  expect((await (await harness.open('fork')).send('Ignored', { id: 'first' })).text).toBe('In blue.')
  for (const id of Object.keys(expected))
    expect((await (await harness.open(id)).send('More')).text).toBe('Done.')
  expect(model.rejections).toEqual([])
})
