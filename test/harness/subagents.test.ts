import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineAgent } from 'turnwise'
import { calls, says, scriptedModel } from 'turnwise/testing'
import { expect, onTestFinished, test } from 'vitest'
import { deferred, said, start, tempFolder, tempStore, tool, untilAborted } from '../support/agent.ts'
import { startChild } from '../support/child.ts'

const helperOf = (model, options) => defineAgent({ model, builtins: false, ...options })
const delegates = (options) => scriptedModel([calls('helper', { prompt: 'Look into it' }), 'Done.'], options)
const statusOfChildren = async (harness) =>
  (await harness.list({ parent: 's' })).sessions.map(({ status }) => status)

test("a subagent has its own log and context, shares its parent's sandbox, and counts in its usage", async () => {
  const sandboxes = []
  const where = tool((_, { sandbox }) => sandboxes.push(sandbox))
  const inner = scriptedModel([
    calls('where', {}, { usage: { inputTokens: 1000 } }),
    says('Found it.', { usage: { inputTokens: 1000 } }),
  ])
  const model = scriptedModel([
    calls([
      ['where', {}],
      ['helper', { prompt: 'Look into it' }],
    ]),
    'Done.',
  ])
  const helper = helperOf(inner, { description: 'Finds things.', tools: { where } })
  const { session, harness } = await start({ model, tools: { where }, subagents: { helper } })

  expect((await session.send('Go')).usage.inputTokens).toBeGreaterThan(2000)
  expect(model.requests[0].tools[1].function.description).toContain('Finds things.')
  expect([said(inner.requests[0]), said(model.requests[1]).at(-1)]).toEqual([
    ['user: Look into it'],
    'tool: Found it.',
  ])
  expect([sandboxes.length, new Set(sandboxes).size]).toEqual([2, 1])
  const [child] = (await harness.list({ parent: 's' })).sessions
  expect(await (await harness.read(child.id)).transcript()).toHaveLength(4)
  await expect(harness.open(child.id)).rejects.toMatchObject({ code: 'wrong_agent' })
  await harness.delete('s')
  expect((await harness.list()).sessions).toEqual([])
})

test('approvals pass up through two levels and a restart, and answers pass down', async () => {
  const store = tempStore()
  const pay = tool(({ n }) => `paid ${n}`, { approval: true })
  const innermost = scriptedModel([calls([1, 2].map((n) => ['pay', { n }])), calls('pay', { n: 3 }), 'Paid.'])
  const helper = helperOf(delegates(), { subagents: { helper: helperOf(innermost, { tools: { pay } }) } })
  const options = { model: delegates(), subagents: { helper } }
  const first = await start(options, { store })
  const { approvals } = await first.session.send('Go')
  expect(approvals).toMatchObject([1, 2].map((n) => ({ name: 'pay', input: { n } })))
  await expect(first.harness.export('s').next()).rejects.toMatchObject({ code: 'session_busy' })
  await first.harness.close()

  const { session } = await start(options, { store })
  await session.deny(approvals[0].callId, 'No.')
  const next = await session.approve(approvals[1].callId)
  expect(next.approvals).toMatchObject([{ input: { n: 3 } }])
  expect((await session.approve(next.approvals[0].callId)).text).toBe('Done.')
  expect([pay.runs, said(innermost.requests[1])[2]]).toEqual([
    [{ n: 2 }, { n: 3 }],
    expect.stringMatching(/denied.*No\./),
  ])
})

test.each([
  ['runs', { approval: false }],
  ['waits for approval', { approval: true }],
])('it is cancelled with its parent while it %s, and what it used counts', async (_, options) => {
  const work = tool(untilAborted, options)
  const { session, harness, events } = await start({
    model: delegates(),
    subagents: { helper: helperOf(scriptedModel([calls('work', {})]), { tools: { work } }) },
  })
  const turn = session.send('Go')
  await (options.approval ? turn : expect.poll(() => work.runs).toHaveLength(1))
  await session.cancel()
  await expect
    .poll(() => events.filter(({ type }) => type === 'turn.ended').map(({ status }) => status))
    .toEqual(['cancelled', 'cancelled'])
  expect(await statusOfChildren(harness)).toEqual(['idle'])
  const replies = events.filter(({ type }) => type === 'reply.ended')
  const inputTokens = replies[0].usage.inputTokens + replies[1].usage.inputTokens
  for (const { usage } of [await turn, await session.settled(), session.view.getSnapshot().context])
    expect(usage).toMatchObject({ inputTokens })
})

test.each([
  [{ steps: 6 }, 'step_limit', 4],
  [{ tokens: 3500 }, 'budget', 4],
])(
  "subagents that run side by side share what is left of their parent's %j",
  async (limits, code, innerCalls) => {
    const inner = scriptedModel((_, index) => calls('work', { index }, { usage: { inputTokens: 1000 } }))
    const model = scriptedModel([calls(['a', 'b'].map((prompt) => ['helper', { prompt }])), 'Done.'])
    const { session } = await start({
      model,
      limits,
      subagents: { helper: helperOf(inner, { tools: { work: tool() } }) },
    })
    const result = await session.send('Go')
    expect(inner.requests).toHaveLength(innerCalls)
    expect(
      (await session.context()).filter(({ role }) => role === 'tool').map(({ content }) => content),
    ).toEqual(Array(2).fill(expect.stringContaining(code)))
    expect(result.error?.code).toBe(limits.tokens && 'budget')
  },
)

test("close gives a subagent's tool its grace, starts no further step, and both go on later", async () => {
  const store = tempStore()
  const release = deferred()
  const work = tool(() => release.promise.then(() => 'worked'))
  const inner = scriptedModel([calls('work', {}), 'Found it.'])
  const options = { model: delegates(), subagents: { helper: helperOf(inner, { tools: { work } }) } }
  const { session, harness } = await start(options, { store })
  await session.submit('Go')
  await expect.poll(() => work.runs).toHaveLength(1)
  setTimeout(release.resolve, 20)
  await harness.close({ graceMs: 60_000 })
  expect(inner.requests).toHaveLength(1)

  expect((await (await start(options, { store })).session.settled()).text).toBe('Done.')
  expect([work.runs.length, said(inner.requests[1]).at(-1), said(options.model.requests[1]).at(-1)]).toEqual([
    1,
    'tool: worked',
    'tool: Found it.',
  ])
})

test("killed inside a subagent's tool, parent and child both finish, and nothing runs twice", async () => {
  const model = scriptedModel([
    calls('helper', { prompt: 'Pay' }),
    calls('act', { name: 'first' }),
    calls('act', { name: 'pay' }),
    'Unsure.',
    'Done.',
  ])
  const server = await model.listen()
  onTestFinished(server.close)
  const folder = tempFolder()
  const app = {
    model: server.spec,
    store: join(folder, 'sessions.db'),
    effects: join(folder, 'effects'),
    hasHelper: true,
  }
  const first = startChild({ ...app, message: 'Go', hang: ['pay'] })
  await expect.poll(() => readFileSync(app.effects, 'utf8')).toBe('first\npay\n')
  await first.kill()

  expect(await startChild(app).outcome()).toMatchObject({ text: 'Done.' })
  expect(readFileSync(app.effects, 'utf8')).toBe('first\npay\n')
  expect(model.requests.slice(3).map((request) => said(request).at(-1))).toEqual([
    expect.stringContaining('unknown'),
    'tool: Unsure.',
  ])
})

test('too deep a nest, a name that is taken, a sandbox of its own and an unknown price are refused', () => {
  const model = scriptedModel([])
  const nest = (depth) => helperOf(model, depth ? { subagents: { helper: nest(depth - 1) } } : {})
  expect(nest(3).subagents.size).toBe(1)
  expect(() => nest(4)).toThrow('nested 3 deep at most')
  expect(() => defineAgent({ model, subagents: { bash: nest(0) } })).toThrow('has the name of a tool')
  expect(() => helperOf(model, { subagents: { a: helperOf(model, { sandbox: { deny: ['x'] } }) } })).toThrow(
    "shares its parent's",
  )
  const priced = scriptedModel([], { id: 'priced', price: { input: 1, output: 1 } })
  expect(() => helperOf(priced, { limits: { cost: 1 }, subagents: { a: nest(0) } })).toThrow(
    'no price is known for scripted',
  )
})
