import { defineTool } from 'turnwise'
import { calls, fails, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { deferred, said, start, tempStore, tool, untilAborted } from '../support/agent.ts'

test('a turn goes through its states, and the model sees the result of its call', async () => {
  const model = scriptedModel([calls('add', { a: 1, b: 2 }), says(['It is ', '3.'])])
  const add = defineTool({
    description: 'Add',
    input: z.object({ a: z.number(), b: z.number() }),
    execute: ({ a, b }) => a + b,
  })
  const { session, events } = await start(
    { model, tools: { add }, instructions: 'Be exact.' },
    { store: tempStore() },
  )
  const states = []
  session.actor.subscribe(({ value }) => value.turn !== states.at(-1) && states.push(value.turn))

  const result = await session.send('1 + 2?')

  expect(result).toMatchObject({ status: 'completed', text: 'It is 3.' })
  expect(result.usage.inputTokens).toBeGreaterThan(0)
  expect(states).toEqual([
    'preparing',
    'callingModel',
    'dispatchingTools',
    'preparing',
    'callingModel',
    'finishing',
    'idle',
  ])
  expect(model.requests[0].messages[0]).toEqual({ role: 'system', content: 'Be exact.' })
  expect(said(model.requests[1])).toEqual(['user: 1 + 2?', 'assistant: ', 'tool: 3'])
  expect(events.map(({ type }) => type)).toEqual([
    ...['message.received', 'turn.started', 'model.started', 'reply.ended', 'tool.started', 'tool.ended'],
    ...['model.started', 'text.delta', 'text.delta', 'reply.ended', 'turn.ended'],
  ])
  expect(new Set(events.map(({ sessionId, turnId }) => `${sessionId} ${turnId}`)).size).toBe(1)
  expect(await session.transcript()).toEqual(await session.context())
  expect(await session.settled()).toEqual(result)
})

test('queued messages run in order, and a repeated id runs nothing again, also after a restart', async () => {
  const model = scriptedModel(['one', 'two'])
  const store = tempStore()
  const { session, harness } = await start({ model }, { store })
  const results = await Promise.all([
    session.send('a', { id: '1' }),
    session.send('b'),
    session.send('a', { id: '1' }),
  ])
  expect(results.map(({ text }) => text)).toEqual(['one', 'two', 'one'])
  await harness.close()

  const reopened = await start({ model }, { store })
  expect(await reopened.session.send('other text', { id: '1' })).toEqual(results[0])
  expect(model.requests).toHaveLength(2)
})

test('other calls run side by side, sandbox calls in order, and results come in call order', async () => {
  const order = []
  const second = deferred()
  const tools = {
    slow: tool(() => second.promise.then(() => 'slow')),
    quick: tool(() => second.resolve() ?? 'quick'),
    boxed: tool(
      async ({ n }) => {
        order.push(`start ${n}`)
        await new Promise((resolve) => setTimeout(resolve, 20 - 10 * n))
        order.push(`end ${n}`)
        return `boxed ${n}`
      },
      { sandbox: true },
    ),
  }
  const model = scriptedModel([
    calls([
      ['slow', {}],
      ['boxed', { n: 1 }],
      ['quick', {}],
      ['boxed', { n: 2 }],
    ]),
    'Done.',
  ])
  const { session } = await start({ model, tools })
  await session.send('Go')
  expect(order).toEqual(['start 1', 'end 1', 'start 2', 'end 2'])
  expect(said(model.requests[1]).slice(2)).toEqual([
    'tool: slow',
    'tool: boxed 1',
    'tool: quick',
    'tool: boxed 2',
  ])
})

test('bad arguments, broken JSON, an unknown name and a thrown error each tell the model what to change', async () => {
  const tools = {
    strict: tool(() => 'ran', { input: z.object({ n: z.number() }) }),
    broken: tool(() => Promise.reject(new Error('The disk is on fire.'))),
  }
  const model = scriptedModel([
    calls([
      ['strict', { n: 'x' }],
      ['strict', '{"a":"x"y"}'],
      ['nope', {}],
      ['no such!', {}],
      ['broken', {}],
    ]),
    'Done.',
  ])
  const { session } = await start({ model, tools })
  expect((await session.send('Go')).status).toBe('completed')
  expect(said(model.requests[1]).slice(2)).toEqual([
    expect.stringMatching(/Invalid arguments for strict.*expected number/s),
    expect.stringMatching(/not a valid JSON object.*\{"a":"x"y"\}/s),
    expect.stringContaining('no tool named nope. The tools are: strict, broken'),
    expect.stringContaining('no tool named'),
    'tool: The disk is on fire.',
  ])
  expect(tools.strict.runs).toEqual([])
  expect(model.rejections).toEqual([])
})

test("a tool's output is capped by bytes and by lines, and the model is told", async () => {
  const tools = { big: tool(({ unit, times }) => unit.repeat(times)) }
  const model = scriptedModel([
    calls([
      ['big', { unit: '你', times: 1e6 }],
      ['big', { unit: 'a\n', times: 3000 }],
    ]),
    'Done.',
  ])
  const { session } = await start({ model, tools })
  await session.send('Go')
  const [wide, tall] = model.requests[1].messages.slice(-2).map(({ content }) => content)
  expect(Buffer.byteLength(wide)).toBeLessThanOrEqual(50 * 1024)
  expect(wide).toMatch(/^你+\n\[Output clipped: \d+ of 3000000 bytes/)
  expect(tall.split('\n')).toHaveLength(2000)
})

test('the step limit fails the turn, and the session takes the next message', async () => {
  const model = scriptedModel((_, index) => (index < 3 ? calls('work', { index }) : 'Done.'))
  const { session } = await start({ model, tools: { work: tool() }, limits: { steps: 3 } })
  expect(await session.send('Go')).toMatchObject({ status: 'failed', error: { code: 'step_limit' } })
  expect(model.requests).toHaveLength(3)
  expect((await session.send('Go on')).text).toBe('Done.')
})

test('a retry is a state of the machine, and replaces what was streamed', async () => {
  const model = scriptedModel([says('Half', { cut: true }), fails({ status: 500 }), 'Whole.'])
  const { session, events } = await start({ model })
  const states = new Set()
  session.actor.subscribe(({ value }) => states.add(value.turn))
  expect((await session.send('Go')).text).toBe('Whole.')
  expect(states).toContain('retrying')
  expect(events.filter(({ type }) => type === 'reply.discarded')).toHaveLength(2)
  expect(new Set(model.rawRequests).size).toBe(1)
})

test('cancel during the second of three calls leaves each with one result, and queued messages still run', async () => {
  const tools = {
    step: tool((input, context) => (input.n === 2 ? untilAborted(input, context) : 'ok'), { sandbox: true }),
  }
  const model = scriptedModel([calls([1, 2, 3].map((n) => ['step', { n }])), 'Next.'])
  const { session } = await start({ model, tools })
  const [first, second] = [session.send('Go'), session.send('Then this')]
  await expect.poll(() => tools.step.runs).toHaveLength(2)
  await session.cancel()

  expect((await first).status).toBe('cancelled')
  expect((await second).text).toBe('Next.')
  expect(said(model.requests[1]).slice(2)).toEqual([
    'tool: ok',
    expect.stringContaining('cancelled while it ran'),
    expect.stringContaining('cancelled before this call ran'),
    'user: Then this',
  ])
})

test('a tool that ignores cancel gets the outcome-unknown result', async () => {
  const tools = { deaf: tool(() => new Promise(() => {})) }
  const { session } = await start({ model: scriptedModel([calls('deaf', {})]), tools })
  const result = session.send('Go')
  await expect.poll(() => tools.deaf.runs).toHaveLength(1)
  await session.cancel()
  expect((await result).status).toBe('cancelled')
  expect((await session.context()).at(-1).content).toContain('outcome is unknown')
})

test('neither an empty reply nor a cancel before the first token leaves an empty assistant message', async () => {
  const held = gate()
  const model = scriptedModel([says(''), says('Late', { before: held }), 'Hello.'])
  const { session } = await start({ model })
  expect(await session.send('one')).toMatchObject({ status: 'completed', text: '' })
  const cancelled = session.send('two')
  await held.reached
  await session.cancel()
  await held.aborted
  expect((await cancelled).status).toBe('cancelled')
  await session.send('three')
  expect(said(model.requests[2])).toEqual(['user: one', 'user: two', 'user: three'])
})

test('a cancel that is called straight after send cancels that turn, and one with an id only that message', async () => {
  const model = scriptedModel(['Kept.'])
  const { session } = await start({ model })
  const early = session.send('one')
  await session.cancel()
  expect((await early).status).toBe('cancelled')
  const [kept, withdrawn] = [session.send('two'), session.send('three', { id: 'x' })]
  await session.cancel({ id: 'x' })
  expect([(await kept).status, (await withdrawn).status]).toEqual(['completed', 'cancelled'])
  expect((await session.send('three', { id: 'x' })).status).toBe('cancelled')
  expect(model.requests).toHaveLength(1)
})

test('the view follows the turn, and subscribers that throw do not affect it', async () => {
  const held = gate()
  const model = scriptedModel([says(['Hel', 'lo.'], { during: held })])
  const { session } = await start({ model })
  const { map } = await import('rxjs')
  for (const source of [
    session.events$,
    session.events$.pipe(map((event) => event)),
    session.view,
    session.view.select(({ status }) => status),
    session.actor,
    session.actor.select(({ value }) => value.turn),
  ]) {
    const once = source.subscribe(() => {
      once.unsubscribe()
      throw new Error('A fault of the app.')
    })
  }
  const result = session.send('Hi')
  await expect
    .poll(() => session.view.getSnapshot().context)
    .toMatchObject({ status: 'running', draft: 'Hello.' })
  held.open()
  const { usage } = await result
  expect(session.view.getSnapshot().context).toMatchObject({
    status: 'idle',
    draft: '',
    usage,
    messages: await session.transcript(),
  })
})

test('a selector or an inspector of the view that throws holds up no session', async () => {
  const { session, harness } = await start({ model: scriptedModel(() => 'Hello.') })
  const other = await harness.open('other')
  const seen = []
  session.view.select(({ messages }) => messages.at(-1)?.no.such).subscribe(() => {})
  session.view.select(({ status }) => status).subscribe((status) => seen.push(status))
  session.view.inspect(({ snapshot }) => snapshot.context.messages.at(-1)?.no.such)
  const results = await Promise.all([session.send('Hi'), other.send('Hi')])
  expect(results.map(({ text }) => text)).toEqual(['Hello.', 'Hello.'])
  expect(seen).toEqual(['running', 'idle'])
})

test('events gives stored events after a seq, then the reply so far, then live ones', async () => {
  const held = gate()
  const { session } = await start({ model: scriptedModel([says(['Hel', 'lo.'], { during: held })]) })
  const view = session.view
  await session.submit('Hi')
  await expect.poll(() => view.getSnapshot().context.draft).toBe('Hello.')
  const seen = []
  for await (const event of session.events({ after: 1 })) {
    seen.push(event.seq ?? event.text)
    if (event.type === 'text.delta') held.open()
    if (event.type === 'turn.ended') break
  }
  expect(seen).toEqual([2, 3, 'Hello.', 4, 5])
})

test('a reader that falls far behind still gets each record once', async () => {
  const { session } = await start({ model: scriptedModel(() => says(Array(50).fill('a'))) })
  const events = session.events()[Symbol.asyncIterator]()
  const first = events.next()
  for (let turn = 0; turn < 40; turn++) await session.send('Hi')
  const seqs = [(await first).value.seq]
  while (seqs.at(-1) < 200) seqs.push(...[(await events.next()).value.seq].filter(Boolean))
  expect(seqs).toEqual(Array.from({ length: 200 }, (_, index) => index + 1))
})

test('instructions may be a function of the session, and one that throws fails only that turn', async () => {
  const model = scriptedModel(['Hello.'])
  let broken = true
  const instructions = ({ sessionId, meta }) =>
    broken ? Promise.reject(new Error('No database.')) : `${sessionId} of ${meta.user}`
  const { harness } = await start({ model, instructions })
  const session = await harness.open('t', { meta: { user: 'u1' } })
  expect((await session.send('Hi')).error).toEqual({ code: 'agent_error', message: 'No database.' })
  broken = false
  await session.send('Hi')
  expect(model.requests[0].messages[0].content).toBe('t of u1')
})

test('records and transcriptPage give everything when they get no limit', async () => {
  const { session, events } = await start({ model: scriptedModel(['Hello.']) })
  await session.send('Hi')
  expect(await session.records()).toEqual(events.filter(({ seq }) => seq))
  expect((await session.transcriptPage()).messages).toHaveLength(2)
})
