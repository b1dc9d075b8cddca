import { clearToolResults } from 'turnwise'
import { calls, gate, says } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { filler, said, start, tempStore, tool } from '../support/agent.ts'
import { compacting, outline } from './setup.ts'

const signals = (prefix = '') => ({
  version: prefix,
  fold: ({ record, messages }) =>
    record.type === 'app.signal' ? [...messages, { role: 'user', content: prefix + record.text }] : undefined,
})

test("the fold gets a record as it was appended, and its message carries the record's seq", async () => {
  const got = []
  const fold = (input) => got.push(input.record) && signals().fold(input)
  const { session, model } = await compacting({ records: { version: 1, fold } })
  await session.append({ type: 'app.other', seq: 'mine' })
  await session.append({ type: 'app.signal', text: 'CI failed' })
  await session.send('Why?')
  expect(got[0]).toEqual({ type: 'app.other', seq: 'mine' })
  expect(said(model.requests[0])).toEqual(['user: CI failed', 'user: Why?'])
  expect((await session.transcript())[0]).toMatchObject({ content: 'CI failed', seq: 2 })
})

test("records that arrive during a step are folded after that step's results", async () => {
  const held = gate()
  const tools = { work: tool(() => run.session.append({ type: 'app.signal', text: 'second' })) }
  const run = await compacting({
    script: [calls('work', {}, { during: held }), says('Done.')],
    tools,
    records: signals(),
  })
  const result = run.session.send('Go')
  await held.reached
  await run.session.append({ type: 'app.signal', text: 'first' })
  held.open()
  await result
  expect(outline(run.model.requests[1])).toEqual(['Go', 'assistant', 'tool', 'first', 'second'])
  expect(await run.session.transcript()).toEqual(await run.session.context())
})

test.each([
  ['a type of its own', { type: 'signal' }, () => undefined, /must start with "app."/],
  ['an async fold that rejects', { type: 'app.x' }, async () => JSON.parse('{'), /not a promise/],
  ['a fold that throws', { type: 'app.x' }, () => JSON.parse('{'), /not logged/],
  [
    'a stray result',
    { type: 'app.x' },
    () => [{ role: 'tool', callId: 'a', name: 'b', content: 'c' }],
    /invalid history/,
  ],
  ['a late system message', { type: 'app.x' }, () => [{ role: 'system', content: 'c' }], /role "system"/],
])('append rejects a record with %s', async (_, record, fold, message) => {
  const { session } = await compacting({ records: { version: 1, fold } })
  await expect(session.append(record)).rejects.toMatchObject({
    code: 'invalid_record',
    message: expect.stringMatching(message),
  })
  expect(await session.records({ limit: 1 })).toEqual([])
})

test('another version refolds from the first record, keeps the cut, and skips and reports what it cannot fold', async () => {
  const store = tempStore()
  const { chat, session, harness, agent } = await compacting({
    store,
    records: signals('old '),
    compaction: { maxTokens: 3000 },
  })
  await session.append({ type: 'app.signal', text: 'cut away' })
  await chat(2000, 2000)
  await session.append({ type: 'app.signal', text: 'kept' })
  await session.append({ type: 'app.signal', text: 'poison' })
  await harness.close()

  const fold = (input) =>
    input.record.text === 'poison'
      ? [null]
      : [...signals('new ').fold(input), { role: 'user', content: 'extra' }]
  const refolded = await start({ ...agent, records: { version: 2, fold } }, { store })
  expect((await refolded.session.context()).map(({ content }) => content).slice(1)).toEqual([
    `turn 2 ${filler(2000)}`,
    'Done.',
    'new kept',
    'extra',
  ])
  await expect.poll(() => refolded.events).toMatchObject([{ type: 'record.skipped', record: 15 }])
})

test('a fold that changes earlier messages resets the count', async () => {
  const { chat, session, events } = await compacting({ records: { version: 1, fold: () => [] } })
  await chat(5000)
  await session.append({ type: 'app.clear' })
  await chat(10)
  expect(events.findLast(({ type }) => type === 'model.started').tokens).toBeLessThan(100)
  expect(await session.transcript()).toHaveLength(4)
})

test.each([
  [
    'changed in',
    (messages) => messages.map((one) => ({ ...one, content: one.content.replace('4111', 'XXXX') })),
  ],
  ['removed with', (messages) => messages.slice(1)],
])('text that a fold has %s the summary stays gone after the next compaction', async (_, change) => {
  const plans = [{ summary: 'The card is 4111.' }, {}]
  const { chat, session } = await compacting({
    records: { version: 1, fold: ({ messages }) => change(messages) },
    compaction: { strategy: ({ messages }) => ({ cut: messages.at(-2).seq, ...plans.shift() }) },
  })
  await chat(500, 500)
  await session.compact()
  await session.append({ type: 'app.redact' })
  const [redacted] = await session.context()
  await chat(1)
  expect((await session.compact()).error).toBeUndefined()
  const [{ content }] = await session.context()
  expect(content).not.toContain('4111')
  if (redacted.kind === 'summary') expect(content).toBe(redacted.content)
})

test('clearing a result leaves the other messages of its record, and a later result with its id', async () => {
  const added = [
    { role: 'user', content: 'Refunds need a manager.' },
    { role: 'assistant', content: '', toolCalls: [{ callId: 'c', name: 'look', arguments: '{}' }] },
    { role: 'tool', callId: 'c', name: 'look', content: filler(500) },
  ]
  const { chat, session } = await compacting({
    records: { version: 1, fold: ({ messages }) => [...messages, ...added] },
    compaction: { strategy: clearToolResults({ keepRecent: 1 }) },
  })
  await session.append({ type: 'app.lookup' })
  await session.append({ type: 'app.lookup' })
  await chat(1)
  await session.compact()
  expect((await session.context()).slice(0, 6)).toMatchObject([
    added[0],
    added[1],
    { content: expect.stringContaining('cleared') },
    ...added,
  ])
})

test.each([
  ['nothing', () => []],
  ['a reply', ({ messages }) => [...messages, { role: 'assistant', content: 'From an operator.' }]],
])('a turn whose context a fold has left ending in %s still sends a request to answer', async (_, fold) => {
  const tools = { work: tool(() => run.session.append({ type: 'app.x' })) }
  const run = await compacting({ script: [calls('work', {}), 'Done.'], tools, records: { version: 1, fold } })
  expect((await run.session.send('Go')).text).toBe('Done.')
  expect(said(run.model.requests[1]).at(-1)).toBe('user: Go on.')
})
