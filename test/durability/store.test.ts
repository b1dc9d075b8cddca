import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import Database from 'libsql'
import { createHarness, defineAgent } from 'turnwise'
import { calls, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { deferred, filler, said, start, tempFolder, tempStore, tool, untilAborted } from '../support/agent.ts'
import { typesIn, wrappedStore } from '../support/stores.ts'

function runSql(path, sql) {
  const database = new Database(path)
  database.exec(sql)
  database.close()
}

test.each([
  ['with its snapshot', ''],
  ['with no snapshot', 'UPDATE sessions SET snapshot = NULL'],
  ['with a damaged snapshot', "UPDATE sessions SET snapshot = replace(snapshot, 'callingModel', 'renamed')"],
  ['with a damaged checkpoint', 'UPDATE checkpoints SET body = substr(body, 1, 200)'],
  ['with a snapshot that is not UTF-8', "UPDATE sessions SET snapshot = snapshot || x'ff'"],
  ['with a checkpoint that is not UTF-8', "UPDATE checkpoints SET body = body || x'ff'"],
])('reopened %s, a session sends the bytes that the live one sent', async (_, damage) => {
  const held = gate()
  const script = [
    calls('work', { text: '你😀\0\ud83d' }),
    filler(500),
    'Two.',
    calls('work', {}),
    says('', { before: held }),
    'Three.',
  ]
  const model = scriptedModel(script)
  const options = { model, tools: { work: tool(() => 'a\0b\ud83d') }, compaction: { maxTokens: 1200 } }
  const store = tempStore()
  const live = await start(options, { store })
  await live.session.send(filler(400))
  await live.session.send(filler(300))
  await live.session.submit('Go on')
  await held.reached
  const transcript = await live.session.transcript()
  await live.harness.close()
  expect(model.summaryRequests).toHaveLength(1)

  runSql(store, damage)
  const { session } = await start(options, { store })
  expect((await session.settled()).text).toBe('Three.')
  expect(model.rawRequests.at(-1)).toBe(model.rawRequests.at(-2))
  expect((await session.transcript()).slice(0, -1)).toEqual(transcript)
  expect(transcript[2].content).toBe('a\0b\ud83d')
  expect(model.rejections).toEqual([])
})

test('a snapshot is used as it is, and without one the resume event finds the state', async () => {
  const firstStates = []
  for (const keepsSnapshot of [true, false]) {
    const held = gate()
    const model = scriptedModel([says('', { before: held }), 'Done.'])
    const store = tempStore()
    const { harness, session } = await start({ model }, { store })
    await session.submit('Go')
    await held.reached
    await harness.close()
    if (!keepsSnapshot) runSql(store, 'UPDATE sessions SET snapshot = NULL')
    const states = []
    const inspect = ({ type, snapshot }) =>
      type === '@xstate.snapshot' && snapshot.value && states.push(snapshot.value.turn)
    await (await start({ model }, { store, inspect })).session.settled()
    firstStates.push(states[0])
  }
  expect(firstStates).toEqual(['callingModel', 'idle'])
})

test('every reply may use the same call id: each call runs, under an id of its own', async () => {
  const ids = []
  const model = scriptedModel((_, index) => (index < 3 ? calls('work', { index }) : 'Done.'))
  const sameId = async (url, init) => {
    const response = await model.fetch(url, init)
    return new Response((await response.text()).replaceAll(/"id":"call[^"]*"/g, '"id":"call_0"'), response)
  }
  const { session } = await start({
    model: { ...model, fetch: sameId },
    tools: { work: tool((_, { callId }) => ids.push(callId)) },
  })
  await session.send('Go')
  expect(new Set(ids).size).toBe(3)
  expect(model.requests[3].messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(ids)
})

test('a step costs one sync, before its tool starts, and sessions in one tick share a transaction', async () => {
  const log = []
  const store = await wrappedStore(tempStore(), {
    commit: (commit, parts, options) =>
      log.push(`${options.sync ? 'sync' : 'write'} ${typesIn(parts)}`) && commit(parts, options),
  })
  const model = scriptedModel([calls('work', {}), 'Done.', 'a', 'b'])
  const { session, harness } = await start(
    { model, tools: { work: tool(() => log.push('tool')) } },
    { store },
  )
  await session.send('Go')
  expect(log.splice(0)).toEqual([
    'sync message.received,turn.started,model.started',
    'sync reply.ended,tool.started',
    'tool',
    'write tool.ended,model.started',
    'sync reply.ended,turn.ended',
  ])
  const other = await harness.open('other')
  await Promise.all([session.send('a'), other.send('b')])
  expect(log[0].match(/message.received/g)).toHaveLength(2)
})

test('a failed write holds the turn before its next effect, refuses new input, and is retried', async () => {
  let isFull = false
  const store = await wrappedStore(tempStore(), {
    // The write lands and still reports a fault, so the retry repeats it.
    commit: async (commit, ...args) => {
      const errors = await commit(...args)
      return isFull ? errors.map(() => new Error('database or disk is full')) : errors
    },
  })
  const held = gate()
  const work = tool()
  const model = scriptedModel([calls('work', {}, { before: held }), 'Done.'])
  const { session, events } = await start({ model, tools: { work } }, { store })
  const { result } = await session.submit('Go')
  isFull = true
  held.open()
  await expect.poll(() => events.filter(({ type }) => type === 'store.failed').length).toBeGreaterThan(1)

  expect(events.at(-1).error).toContain('disk is full')
  expect(work.runs).toEqual([])
  await expect(session.send('More')).rejects.toMatchObject({ code: 'store_failed' })
  isFull = false
  expect((await result).text).toBe('Done.')
  expect(work.runs).toHaveLength(1)
  expect((await session.records({ limit: 100 })).map(({ seq }) => seq)).toEqual(
    events.flatMap(({ seq }) => seq ?? []),
  )
})

test('a former owner stops with session_lost, starts no tool, and does not fail the others in its transaction', async () => {
  const store = tempStore()
  const held = gate()
  const work = tool()
  const model = scriptedModel((request) =>
    said(request)[0] === 'user: Go' ? calls('work', {}, { before: held }) : says('Fine.', { before: held }),
  )
  const { session, harness } = await start({ model, tools: { work } }, { store })
  const [lost, other] = await Promise.all([session.submit('Go'), (await harness.open('other')).submit('Hi')])
  await expect.poll(() => model.requests).toHaveLength(2)
  rmSync(`${store}-locks`, { recursive: true })
  const successor = await start({ model: scriptedModel(['Mine now.']) }, { store })
  held.open()

  await expect(lost.result).rejects.toMatchObject({ code: 'session_lost' })
  expect((await other.result).text).toBe('Fine.')
  expect((await successor.session.settled()).text).toBe('Mine now.')
  expect(work.runs).toEqual([])
})

test('close gives started tools their grace, starts no other, and leaves the turn to be resumed', async () => {
  const store = tempStore()
  const release = deferred()
  const work = tool(({ n }) => (n === 1 ? release.promise.then(() => 'first') : 'second'), { sandbox: true })
  const model = scriptedModel([calls([1, 2].map((n) => ['work', { n }])), 'Done.'])
  const { session, harness } = await start({ model, tools: { work } }, { store })
  const { result } = await session.submit('Go')
  await expect.poll(() => work.runs).toHaveLength(1)
  const closed = harness.close({ graceMs: 60_000 })
  setTimeout(release.resolve, 20)
  await closed

  await expect(result).rejects.toMatchObject({ code: 'closed' })
  await expect(session.send('More')).rejects.toMatchObject({ code: 'closed' })
  expect(work.runs).toHaveLength(1)
  const next = await createHarness({ agent: harness.agent, store })
  const [resumed, ...others] = await next.resume()
  expect([(await resumed.settled()).text, others]).toEqual(['Done.', []])
  expect(said(model.requests[1]).slice(2)).toEqual(['tool: first', 'tool: second'])
  expect(await next.resume()).toEqual([])
  await next.close()
})

test.runIf(existsSync('/proc/self/fd'))('close aborts a running tool, and leaves no file open', async () => {
  const store = tempStore()
  const aborted = deferred()
  const work = tool((...args) => untilAborted(...args).finally(aborted.resolve))
  const { session, harness } = await start(
    { model: scriptedModel([calls('work', {})]), tools: { work } },
    { store },
  )
  await session.submit('Go')
  await expect.poll(() => work.runs).toHaveLength(1)
  const openFiles = () =>
    readdirSync('/proc/self/fd').filter(
      (fd) => existsSync(`/proc/self/fd/${fd}`) && readlinkSync(`/proc/self/fd/${fd}`).startsWith(store),
    )
  expect(openFiles()).not.toEqual([])
  await harness.close()
  await aborted.promise
  expect(openFiles()).toEqual([])
  expect(readdirSync(dirname(store), { recursive: true }).sort()).toEqual([
    'sessions.db',
    'sessions.db-locks',
  ])
})

test('storage grows linearly over 1,000 steps, and the snapshot not at all', async () => {
  const sizes = []
  const store = await wrappedStore(tempStore(), {
    commit: (commit, parts, options) =>
      sizes.push(parts[0].snapshot.length + JSON.stringify(parts[0].records).length) &&
      commit(parts, options),
  })
  const model = scriptedModel((_, index) => (index < 1000 ? calls('work', { index }) : 'Done.'), {
    checkHistory: false,
  })
  const options = { model, tools: { work: tool() }, limits: { steps: 2000 }, compaction: { maxTokens: 3000 } }
  const { session } = await start(options, { store })
  expect((await session.send('Go')).status).toBe('completed')
  const sum = (some) => some.reduce((total, size) => total + size)
  expect(sum(sizes.slice(-500))).toBeLessThan(1.1 * sum(sizes.slice(0, 500)))
})

test('opening reads the checkpoint and the records after it, not the whole log', async () => {
  const path = tempStore()
  const options = { model: scriptedModel(() => filler(200)), compaction: { maxTokens: 1000 } }
  const first = await start(options, { store: path })
  for (let turn = 0; turn < 50; turn++) await first.session.send('More')
  await first.harness.close()
  const read = []
  const store = await wrappedStore(path, {
    records: async (records, ...args) => read[read.push(await records(...args)) - 1],
  })
  await start(options, { store })
  expect(read.flat().length).toBeLessThan(30)
})

test('session ids are any text, and each has a workspace of its own inside the store folder', async () => {
  const store = tempStore()
  const ids = [
    '../x',
    '/etc/passwd',
    'a\0b',
    'a\0c',
    '\ud83d',
    '\ud83e',
    "'; DROP TABLE sessions; --",
    '__proto__',
    ' ',
    '你',
  ]
  const where = tool((_, { sandbox }) => sandbox.workspace)
  const model = scriptedModel((request) =>
    said(request).length > 1 ? request.messages.at(-1).content : calls('where', {}),
  )
  const { harness } = await start({ model, tools: { where } }, { store })
  const workspaces = await Promise.all(
    ids.map(async (id) => (await (await harness.open(id)).send('Where?')).text),
  )
  expect(new Set(workspaces).size).toBe(ids.length)
  expect(new Set(workspaces.map(dirname))).toEqual(new Set([`${store}-workspaces`]))
  expect((await harness.list()).sessions.map(({ id }) => id).sort()).toEqual(['s', ...ids].sort())
})

test('list filters by meta and pages, and read runs nothing and takes no ownership', async () => {
  const store = tempStore()
  const held = gate()
  const model = scriptedModel([says('', { before: held })])
  const { harness, session } = await start({ model }, { store })
  for (const [index, user] of ['a', 'b', 'a', 'a\0', 1, '1', 'a'].entries())
    await harness.open(`u${index}`, { meta: { user, index } })
  const page = await harness.list({ meta: { user: 'a' }, limit: 2 })
  const rest = await harness.list({ meta: { user: 'a' }, limit: 2, cursor: page.cursor })
  expect([page, rest].map(({ sessions }) => sessions.map(({ id }) => id))).toEqual([['u6', 'u2'], ['u0']])
  expect(rest.cursor).toBeUndefined()
  await expect(harness.list({ meta: { user: undefined } })).rejects.toMatchObject({ code: 'invalid_input' })

  await session.submit('Go')
  await held.reached
  const other = await createHarness({ agent: harness.agent, store })
  expect(await (await other.read('s')).transcript()).toMatchObject([{ role: 'user', content: 'Go' }])
  await expect(other.read('none')).rejects.toMatchObject({ code: 'session_not_found' })
  await expect(other.open('s')).rejects.toMatchObject({ code: 'session_busy' })
  expect(await other.resume()).toEqual([])
  expect(await harness.open('s')).toBe(session)
  expect(model.requests).toHaveLength(1)
  await other.close()
})

test('resume opens the other sessions before it rejects for one that cannot be opened', async () => {
  const store = tempStore()
  const held = gate()
  const model = scriptedModel(() => says('Done.', { before: held }))
  const { harness } = await start({ model }, { store })
  for (const id of ['a', 'broken', 'c']) await (await harness.open(id)).submit('Go')
  await harness.close()
  held.open()

  const workspace = ({ sessionId }) =>
    sessionId === 'broken' ? Promise.reject(new Error('No such tenant.')) : '.'
  const next = await start({ model, workspace }, { store })
  await expect(next.harness.resume()).rejects.toThrow('No such tenant.')
  await expect
    .poll(async () => (await next.harness.list({ status: 'running' })).sessions.map(({ id }) => id))
    .toEqual(['broken'])
})

test.each(["CAST(x'7bff' AS TEXT)", 'substr(body, 1, 20)'])(
  'a record that is damaged to %s is named, and its session can be deleted',
  async (damage) => {
    const store = tempStore()
    const { harness, session } = await start({ model: scriptedModel(['Hi.']) }, { store })
    await session.send('Hi')
    await harness.close()
    runSql(store, `UPDATE records SET body = ${damage} WHERE seq = 2`)

    const next = await createHarness({ agent: harness.agent, store })
    await expect(next.open('s')).rejects.toMatchObject({
      code: 'store_invalid',
      message: expect.stringContaining('Record 2 of'),
    })
    await next.delete('s')
    await next.close()
  },
)

test('another agent cannot open a session', async () => {
  const store = tempStore()
  await (await start({ model: scriptedModel([]), name: 'billing' }, { store })).harness.close()
  await expect(start({ model: scriptedModel([]) }, { store })).rejects.toMatchObject({ code: 'wrong_agent' })
})

test('a newer store, another database and a text file are refused untouched', async () => {
  const agent = defineAgent({ model: scriptedModel([]) })
  const [newer, foreign, text] = ['newer', 'foreign', 'text'].map((name) => join(tempFolder(), name))
  await (await createHarness({ agent, store: newer })).close()
  runSql(newer, 'PRAGMA user_version = 99')
  runSql(foreign, 'CREATE TABLE customers (name)')
  writeFileSync(text, 'Dear diary, '.repeat(20))
  for (const [store, code] of [
    [newer, 'store_too_new'],
    [foreign, 'store_invalid'],
    [text, 'store_invalid'],
  ]) {
    const before = readFileSync(store)
    await expect(createHarness({ agent, store })).rejects.toMatchObject({
      code,
      message: expect.stringContaining(store),
    })
    expect(readFileSync(store)).toEqual(before)
  }
  await expect(createHarness({ agent, store: tempFolder() })).rejects.toMatchObject({ code: 'store_invalid' })
})

test("a store's files are private to their owner", async () => {
  const folder = join(tempFolder(), 'new')
  const { session } = await start({ model: scriptedModel(['Hi.']) }, { store: join(folder, 'sessions.db') })
  await session.send('Hi')
  const paths = ['.', ...readdirSync(folder, { recursive: true })]
  expect(paths.length).toBeGreaterThan(4)
  expect(paths.filter((path) => statSync(join(folder, path)).mode & 0o077)).toEqual([])
})

test("a checkpoint that is another session's is not used", async () => {
  const model = scriptedModel(() => 'Noted.')
  const store = tempStore()
  const live = await start({ model }, { store })
  await live.session.send('Shared')
  await (await live.harness.fork('s', { as: 'mine' })).send('Mine')
  await live.session.send('Private')
  await live.harness.fork('s', { as: 'other' })
  await live.harness.close()

  runSql(store, 'UPDATE checkpoints SET body = (SELECT body FROM checkpoints ORDER BY session DESC)')
  const { harness } = await start({ model }, { store })
  await (await harness.open('mine')).send('Go on')
  const asked = said(model.requests.at(-1)).filter((line) => line.startsWith('user'))
  expect(asked).toEqual(['user: Shared', 'user: Mine', 'user: Go on'])
})
