import fc from 'fast-check'
import { createHarness, defineAgent, openStore } from 'turnwise'
import { calls, fails, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { filler, tool } from '../support/agent.ts'

const size = fc.integer({ min: 1, max: 1500 })
const turn = fc.record({
  kind: fc.constant('turn'),
  request: size,
  steps: fc.array(fc.array(fc.integer({ min: 1, max: 5000 }), { minLength: 1, maxLength: 3 }), {
    maxLength: 5,
  }),
  answer: fc.integer({ min: 1, max: 400 }),
  ending: fc.constantFrom('answer', 'answer', 'answer', 'cancel', 'reopen'),
  summariesFail: fc.constantFrom(false, false, false, true),
})
const other = fc.record({
  kind: fc.constantFrom('append', 'setModel', 'compactNext', 'compact', 'reopen', 'oversized'),
  size,
})
const sessions = fc.record({
  background: fc.boolean(),
  reportsUsage: fc.boolean(),
  actions: fc.array(fc.oneof({ arbitrary: turn, weight: 2 }, { arbitrary: other, weight: 1 }), {
    maxLength: 25,
    size: 'max',
  }),
})

async function play({ background, reportsUsage, actions }) {
  const usage = reportsUsage ? {} : { usage: false }
  let replies = []
  let summariesFail = false
  const [first, second] = [8000, 4000].map((contextWindow) =>
    scriptedModel(() => replies.shift(), {
      id: `model-${contextWindow}`,
      contextWindow,
      enforceWindow: true,
      summaries: () => (summariesFail ? fails() : says(filler(100), usage)),
    }),
  )
  const agent = defineAgent({
    model: first,
    models: [second],
    builtins: false,
    retry: { baseMs: 0 },
    tools: { read: tool(({ tokens }) => filler(tokens)) },
    compaction: { background },
    records: {
      version: 1,
      fold: ({ record, messages }) => [...messages, { role: 'user', content: record.text }],
    },
  })
  const store = await openStore(':memory:')
  let harness = await createHarness({ agent, store })
  let session = await harness.open('s')
  const reopen = async () => {
    const live = await session.context()
    await harness.close()
    harness = await createHarness({ agent, store })
    expect(await (await harness.read('s')).context()).toEqual(live)
    session = await harness.open('s')
  }

  const said = []
  let replyCount = 0
  let resultCount = 0
  for (const [index, action] of actions.entries()) {
    const text = `${index} ${filler(action.kind === 'oversized' ? 9000 : (action.request ?? action.size))}`
    if (['turn', 'append', 'oversized'].includes(action.kind)) said.push(text)
    summariesFail = !!action.summariesFail
    if (action.kind === 'append') await session.append({ type: 'app.signal', text })
    if (action.kind === 'setModel') await session.setModel(action.size % 2 ? first.id : second.id)
    if (action.kind === 'compactNext' || action.kind === 'compact') await session[action.kind]()
    if (action.kind === 'reopen') await reopen()
    if (action.kind === 'oversized') expect((await session.send(text)).error.code).toBe('context_overflow')
    if (action.kind !== 'turn') continue

    const held = gate()
    const steps = action.steps.map((sizes, step) =>
      calls(
        sizes.map((tokens) => ['read', { tokens, step }]),
        usage,
      ),
    )
    const answer = says(filler(action.answer), usage)
    replies = [...steps, ...(action.ending === 'answer' ? [] : [says('', { before: held })]), answer]
    const { id, result } = await session.submit(text)
    if (!(await Promise.race([result, held.reached])))
      await (action.ending === 'cancel' ? session.cancel() : reopen())
    const { status, error } = await session.send(text, { id })

    // Only a turn that needs a summary and cannot have one may fail.
    if (summariesFail && error) expect(error.code).toMatch(/compaction_failed|context_overflow/)
    else expect({ status, error }).toEqual({ status: action.ending === 'cancel' ? 'cancelled' : 'completed' })
    const stepsMade = steps.filter((step) => !replies.includes(step))
    replyCount += stepsMade.length + (status === 'completed' ? 1 : 0)
    resultCount += stepsMade.flatMap((step) => step.calls).length
  }

  await session.settled()
  await reopen()
  const transcript = await session.transcript()
  const withRole = (wanted) => transcript.filter(({ role }) => role === wanted)
  expect(withRole('user').map(({ content }) => content)).toEqual(said)
  expect([withRole('assistant').length, withRole('tool').length]).toEqual([replyCount, resultCount])
  expect(
    [...first.rejections, ...second.rejections].filter(
      (reason) => !reason.includes('maximum context length'),
    ),
  ).toEqual([])
  await harness.close()
  await store.close()
}

test('in random sessions every turn that can fit completes, a reopen changes nothing, and no message is lost', async () => {
  await fc.assert(fc.asyncProperty(sessions, play), {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 60),
  })
}, 300_000)
