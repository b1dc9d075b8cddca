import { calls, fails, gate, overflows, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { filler, start, tempStore, tool } from '../support/agent.ts'
import { compacting, outline } from './setup.ts'

/** Two turns in, with the first summary started and held. The lines are at 3,000 and 6,000 tokens. */
async function withSummaryRunning({
  first = (held) => says('Summary 1', { before: held }),
  compaction,
  ...options
} = {}) {
  const held = gate()
  const started = await compacting({
    model: { summaries: (_, index) => (index === 0 ? first(held) : `Summary ${index + 1}`) },
    compaction: { maxTokens: 6000, background: { atTokens: 3000 }, ...compaction },
    ...options,
  })
  await started.chat(2500, 600)
  await held.reached
  const state = () => started.session.actor.getSnapshot().value
  const finish = () => held.open() ?? expect.poll(() => state().summary).not.toBe('running')
  const outcomes = () =>
    started.reports.map(
      ({ reason, stale, error }) => `${reason}${stale ? ' stale' : ''}${error ? ' failed' : ''}`,
    )
  return { ...started, held, state, finish, outcomes, last: () => outline(started.model.turnRequests.at(-1)) }
}

test('it is off by default, and true starts it at five sixths of the limit', async () => {
  for (const [background, summaries] of [
    [undefined, 0],
    [true, 1],
  ]) {
    const { chat, session, model } = await compacting({ compaction: { maxTokens: 6000, background } })
    await chat(3000, 1800)
    expect(model.summaryRequests).toEqual([])
    await chat(300)
    await session.settled()
    expect(model.summaryRequests).toHaveLength(summaries)
  }
})

test('one summary runs beside the turns, which follow it in order once it applies', async () => {
  const { chat, state, finish, model, last, outcomes } = await withSummaryRunning()
  await chat(10, 10)
  expect([state(), model.summaryRequests.length, last()[0]]).toEqual([
    { turn: 'idle', summary: 'running' },
    1,
    'turn 1',
  ])
  await finish()
  expect([state().summary, outcomes()]).toEqual(['ready', []])
  await chat(10)
  expect(last().filter((text) => text !== 'assistant')).toEqual([
    'Summary 1',
    'turn 2',
    'turn 3',
    'turn 4',
    'turn 5',
  ])
  expect([state().summary, outcomes()]).toEqual(['none', ['background']])
})

test('it does not apply in the middle of a turn, unless a call is over the limit', async () => {
  const tools = { read: tool(({ tokens }) => run.finish().then(() => filler(tokens))) }
  const script = [
    'a',
    'b',
    calls('read', { tokens: 10 }),
    calls('read', { tokens: 2400 }),
    calls('read', { tokens: 700 }),
    'c',
  ]
  const run = await withSummaryRunning({ script, tools })
  await run.chat(10)
  expect(run.model.turnRequests.slice(2).map((request) => outline(request)[0])).toEqual([
    'turn 1',
    'turn 1',
    'turn 1',
    'Summary 1',
  ])
  expect(run.outcomes()).toEqual(['background'])
})

test.each([
  [3000, ['background']],
  [5500, ['background', 'threshold']],
])(
  'a call over the limit waits for it, and compacts inline only if still over (%i)',
  async (size, expected) => {
    const { chat, state, held, outcomes } = await withSummaryRunning()
    const turn = chat(size)
    await expect.poll(state).toEqual({ turn: 'awaitingSummary', summary: 'running' })
    held.open()
    await turn
    expect(outcomes()).toEqual(expected)
  },
)

test('cancel ends the wait, and the summary goes on and applies at the next turn', async () => {
  const { chat, session, state, finish, last } = await withSummaryRunning()
  const turn = chat(3000)
  await expect.poll(() => state().turn).toBe('awaitingSummary')
  await session.cancel()
  await turn
  expect(state()).toEqual({ turn: 'idle', summary: 'running' })
  await finish()
  await chat(10)
  expect(last()).toEqual(['Summary 1', 'turn 2', 'assistant', 'turn 3', 'turn 4'])
})

test.each(['manual', 'overflow'])(
  '%s compacts inline beside it, and a cut past it makes it stale',
  async (reason) => {
    const script = (_, index) => (reason === 'overflow' && index === 3 ? overflows() : 'Done.')
    const { chat, session, finish, outcomes, last } = await withSummaryRunning({ script })
    await chat(2000)
    if (reason === 'manual') await session.compactNext()
    await chat(10)
    await finish()
    await chat(10)
    expect([outcomes(), last()[0]]).toEqual([[reason, 'background stale'], 'Summary 2'])
  },
)

test.each(['running', 'ready'])(
  'while %s, it is stale if the next turn uses another model',
  async (status) => {
    const other = scriptedModel(['Other.'], { id: 'other' })
    const { chat, session, finish, outcomes } = await withSummaryRunning()
    if (status === 'ready') await finish()
    await session.setModel(other)
    await chat(10)
    expect([outcomes(), outline(other.turnRequests[0])[0]]).toEqual([['background stale'], 'turn 1'])
  },
)

test('if it fails nothing applies, and the next call past atTokens starts another', async () => {
  const { chat, session, finish, outcomes, last } = await withSummaryRunning({
    first: (held) => fails({ before: held }),
  })
  await finish()
  await chat(10)
  expect([outcomes(), last()[0]]).toEqual([['background failed'], 'turn 1'])
  await session.settled()
  await chat(10)
  expect(last()[0]).toBe('Summary 2')
})

test('a ready one is not paid for again after a restart', async () => {
  const store = tempStore()
  const { harness, agent, finish, model, last } = await withSummaryRunning({ store })
  await finish()
  await harness.close()
  await (await start(agent, { store })).session.send('Hi')
  expect([last()[0], model.summaryRequests.length]).toEqual(['Summary 1', 1])
})

test('close drops a running one', async () => {
  const store = tempStore()
  const { harness, agent, held, model, outcomes } = await withSummaryRunning({ store })
  await harness.close()
  await held.aborted
  await (await start(agent, { store })).session.settled()
  expect([outcomes(), model.summaryRequests.length]).toEqual([['background stale'], 1])
})

test('while one is pending, after-turn does nothing', async () => {
  const { chat, session, finish, outcomes } = await withSummaryRunning({
    script: (_, index) => (index < 2 ? 'Done.' : filler(4000)),
  })
  await chat(10)
  await finish()
  await session.settled()
  expect(outcomes()).toEqual([])
})

test("a fold of the app's that changes earlier messages makes it stale", async () => {
  const fold = ({ messages }) =>
    messages.map((message) => ({ ...message, content: message.content.replace('turn 1', 'turn 0') }))
  const { chat, session, finish, outcomes, last } = await withSummaryRunning({
    records: { version: 1, fold },
  })
  await session.append({ type: 'app.redact' })
  await finish()
  await chat(10)
  expect([outcomes(), last()[0]]).toEqual([['background stale'], 'turn 0'])
})

test('it summarizes also when the instructions alone pass atTokens', async () => {
  const { chat, session, model } = await compacting({
    instructions: filler(1500),
    compaction: { background: { atTokens: 1000 } },
  })
  await chat(500, 500)
  await session.settled()
  await chat(10)
  expect(outline(model.turnRequests.at(-1))).toEqual(['Summary 1', 'turn 2', 'assistant', 'turn 3'])
})
