import { createHarness, defineAgent } from 'turnwise'
import { createHandler } from 'turnwise/server'
import { calls, scriptedModel } from 'turnwise/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { deferred, tempStore, tool } from '../support/agent.js'
import { collect, connect, echo, requester, startServer, TOKEN, viewOf } from './support.js'

const userOf = (request) => request.headers.get('x-user')
const identify = (request) => ({ user: userOf(request) })
const byPrefix = (request, id) =>
  !!userOf(request) && (id === undefined || id.startsWith(`${userOf(request)}:`))
const as = (url, user) => connect({ url, headers: { 'x-user': user } })
const idsOf = ({ sessions }) => sessions.map(({ id }) => id)

/** A valid request for each operation in the server's own OpenAPI document, so that a new route is covered too. */
async function everyRequest(document, id, callId = 'c') {
  const bodies = {
    send: { content: 'Mine now' },
    answer: { callId, approved: true },
    fork: { as: 'bob:copy' },
    agUi: { threadId: id, runId: 'r', messages: [{ id: 'u', role: 'user', content: 'Mine now' }] },
  }
  return Object.entries((await document.json()).paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, { operationId }]) => ({
      name: operationId,
      call: [
        method.toUpperCase(),
        path.replace('{id}', encodeURIComponent(id)),
        method === 'post' ? (bodies[operationId] ?? {}) : undefined,
      ],
    })),
  )
}

test.for([
  ['no token', {}, {}, 401],
  ['a wrong token', {}, { authorization: `Bearer ${TOKEN}x` }, 401],
  ['nobody signed in', { identify }, {}, 401],
  ['an owner with no values', { identify: () => ({}) }, {}, 401],
  ['authorize saying no', { authorize: byPrefix }, {}, 403],
  ['authorize giving something other than true', { authorize: () => 'no' }, {}, 403],
  ['authorize throwing', { authorize: () => JSON.parse('/secret'), onError: () => {} }, {}, 500],
  ['the token alone, beside a hook', { token: TOKEN, identify }, { authorization: `Bearer ${TOKEN}` }, 401],
])('only health answers with %s', async ([, options, headers, status]) => {
  const model = scriptedModel(echo)
  const document = await (await startServer({ model })).request('GET', '/openapi.json')
  const { url, harness } = await startServer({ model }, options)
  await harness.open('s')
  const requests = await everyRequest(document, 's')
  expect(requests).toHaveLength(15)
  for (const { name, call } of requests) {
    const response = await requester(url)(...call, headers)
    expect([name, response.status]).toEqual([name, name === 'health' ? 200 : status])
    expect(await response.text()).not.toContain('/secret')
  }
  expect((await harness.list()).sessions).toMatchObject([{ id: 's', seq: 0 }])
})

test('a handler with no token and no hook cannot be made', async () => {
  const { harness } = await startServer({ model: scriptedModel([]) })
  expect(() => createHandler({ harness })).toThrow('give a token, identify or authorize')
  expect(() => createHandler({ harness, token: undefined })).toThrow('give a token')
  expect(() => createHandler({ harness, token: '' })).toThrow('token')
  expect(() => createHandler({ harness, token: TOKEN, cors: ['*'] })).toThrow('expected an origin')
})

describe.for([
  ['identify', { identify }],
  ['authorize', { authorize: byPrefix }],
])('with %s', ([, hooks]) => {
  test("one user cannot reach another's session by any route", async () => {
    const deploy = tool(undefined, { approval: true })
    const model = scriptedModel(['First.', calls('deploy')])
    const { url, harness, request } = await startServer({ model, tools: { deploy } }, hooks)
    const session = as(url, 'ann').session('ann:1')
    await session.send('One')
    const [{ callId }] = (await session.send('Two')).approvals
    const before = await harness.list()

    const bob = { 'x-user': 'bob' }
    const requests = await everyRequest(
      await request('GET', '/openapi.json', undefined, bob),
      'ann:1',
      callId,
    )
    for (const { name, call } of requests.filter(({ name }) => !['health', 'list', 'openApi'].includes(name)))
      expect([name, (await request(...call, bob)).status]).toEqual([name, 403])
    expect(await as(url, 'bob').list()).toEqual({ sessions: [] })
    expect(await harness.list()).toEqual(before)
    expect(deploy.runs).toEqual([])
  })

  test("a fork stays with its owner, and cannot take another's id", async () => {
    const { url } = await startServer({ model: scriptedModel(echo) }, hooks)
    const [ann, bob] = [as(url, 'ann'), as(url, 'bob')]
    await ann.session('ann:1').send('Hi')
    await bob.session('bob:1').send('Hi')
    await expect(bob.fork('bob:1', { as: 'ann:1' })).rejects.toMatchObject({ status: 403 })
    const fork = await bob.fork('bob:1')
    expect(idsOf(await bob.list())).toEqual([fork.id, 'bob:1'])
    expect(idsOf(await ann.list())).toEqual(['ann:1'])
  })

  test("the list's pages and cursors are the same with and without other users' sessions", async () => {
    const { url, harness } = await startServer({ model: scriptedModel([]) }, hooks)
    const make = (user, n) => harness.open(`${user}:${n}`, { meta: { user } })
    for (let n = 0; n < 4; n++) {
      for (let other = 0; other < (n === 1 ? 1100 : 3); other++) await make('bob', `${n}.${other}`)
      await make('ann', n)
    }
    const ann = as(url, 'ann')
    const first = await ann.list({ limit: 2 })
    const second = await ann.list({ limit: 2, cursor: first.cursor })
    expect([idsOf(first), idsOf(second), second.cursor]).toEqual([
      ['ann:3', 'ann:2'],
      ['ann:1', 'ann:0'],
      undefined,
    ])
    const { id, createdAt } = second.sessions[0]
    expect(JSON.parse(Buffer.from(first.cursor, 'base64url'))).toEqual({ id, createdAt })
  })

  test("a subagent's session is read by its parent's owner, and driven by nobody", async () => {
    const helper = defineAgent({ model: scriptedModel(echo), builtins: false })
    const model = scriptedModel([calls('helper', { prompt: 'Look' }), 'Done.'])
    const { url } = await startServer({ model, subagents: { helper } }, hooks)
    const [ann, bob] = [as(url, 'ann'), as(url, 'bob')]
    await ann.session('ann:1').send('Hi')
    const [child] = idsOf(await ann.list({ parent: 'ann:1' }))
    expect((await ann.session(child).transcript()).at(-1).content).toBe('You said: Look')
    await expect(bob.session(child).state()).rejects.toMatchObject({ status: 403 })
    await expect(ann.session(child).send('Hi')).rejects.toMatchObject({ status: 403 })
    await expect(ann.delete(child)).rejects.toMatchObject({ status: 403 })
    expect([await bob.list(), await bob.list({ parent: 'ann:1' })].flatMap(idsOf)).toEqual([])
  })
})

test("authorize is asked about a fork's new id, and tells an approval from a message", async () => {
  const authorize = (request, id, { action }) => byPrefix(request, id) && action !== 'approve'
  const model = scriptedModel(['First.', calls('deploy')])
  const { url, request } = await startServer(
    { model, tools: { deploy: tool(undefined, { approval: true }) } },
    { authorize },
  )
  const bob = as(url, 'bob')
  await bob.session('bob:1').send('One')
  await expect(bob.fork('bob:1', { as: 'ann:planted' })).rejects.toMatchObject({ status: 403 })
  const [{ callId }] = (await bob.session('bob:1').send('Two')).approvals
  await expect(bob.session('bob:1').approve(callId)).rejects.toMatchObject({ status: 403 })
  const resume = [{ interruptId: callId, status: 'resolved', payload: { approved: true } }]
  const run = { threadId: 'bob:1', runId: 'r', messages: [{ id: 'u', role: 'user', content: 'Hi' }], resume }
  expect((await request('POST', '/ag-ui', run, { 'x-user': 'bob' })).status).toBe(403)
})

test('a client cannot choose meta, a model or a workspace', async () => {
  const { request, harness } = await startServer({ model: scriptedModel(echo) }, { identify })
  const post = (extra) =>
    request('POST', '/sessions/s/messages', { content: 'Hi', ...extra }, { 'x-user': 'bob' })
  for (const extra of [{ meta: { user: 'ann' } }, { model: 'other' }, { workspace: '/' }]) {
    const { error } = await (await post(extra)).json()
    expect(error.message).toContain(`unknown option ${Object.keys(extra)}`)
  }
  await post({})
  expect((await harness.read('s')).meta).toEqual({ user: 'bob' })
})

test('of two users who make one session at once, only one gets in', async () => {
  const [reached, release] = [deferred(), deferred()]
  const { url, harness } = await startServer({ model: scriptedModel(echo) }, { identify })
  const { open } = harness
  harness.open = async (id, options) => {
    if (options.meta.user === 'bob') {
      reached.resolve()
      await release.promise
    }
    return open(id, options)
  }
  const late = as(url, 'bob').session('s').send('From Bob')
  await reached.promise
  await as(url, 'ann').session('s').send('From Ann')
  release.resolve()
  await expect(late).rejects.toMatchObject({ status: 403 })
  expect(await (await harness.read('s')).transcript()).toHaveLength(2)
})

test("a stream that was opened on a free id, or on a deleted session, does not hear another user's", async () => {
  const { url } = await startServer({ model: scriptedModel(echo) }, { identify })
  const [ann, bob] = [as(url, 'ann'), as(url, 'bob')]
  const watched = [bob.session('free'), bob.session('deleted')]
  const heard = watched.map(collect)
  await watched[1].send('Mine')
  await bob.delete('deleted')
  for (const session of watched) {
    await ann.session(session.id).send('SECRET')
    await expect.poll(() => session.connection.getSnapshot().context.error?.status).toBe(403)
  }
  expect(JSON.stringify([heard, watched.map(viewOf)])).not.toContain('SECRET')
})

test('an open stream ends when its access is taken away', async () => {
  let isAllowed = true
  const { url } = await startServer(
    { model: scriptedModel(echo) },
    { authorize: () => isAllowed, heartbeatMs: 20 },
  )
  const session = as(url, 'ann').session('s')
  collect(session)
  await session.send('Hi')
  isAllowed = false
  await expect.poll(() => session.connection.getSnapshot().context.error?.code).toBe('forbidden')
})

test("another agent's sessions in the same store are not served", async () => {
  const [store, model] = [tempStore(), scriptedModel([])]
  const other = await createHarness({ agent: defineAgent({ name: 'other', model }), store })
  onTestFinished(() => other.close())
  await other.open('s')
  const { client } = await startServer({ model }, { store })
  expect(await client.list()).toEqual({ sessions: [] })
  await expect(client.session('s').state()).rejects.toMatchObject({ status: 403 })
})

test('only the listed origins get CORS, and a form post from a page is refused', async () => {
  const model = scriptedModel([])
  const allowed = async ({ request }, origin) =>
    (await request('OPTIONS', '/sessions/a%0Ab/messages', undefined, { origin })).headers.get(
      'access-control-allow-origin',
    )
  const [closed, open] = [
    await startServer({ model }),
    await startServer({ model }, { cors: ['https://app.example'] }),
  ]
  expect(await allowed(closed, 'https://app.example')).toBeNull()
  expect(await allowed(open, 'https://other.example')).toBeNull()
  expect(await allowed(open, 'https://app.example')).toBe('https://app.example')
  const refused = await open.request('GET', '/sessions/none/state', undefined, {
    origin: 'https://app.example',
  })
  expect(refused.headers.get('access-control-allow-origin')).toBe('https://app.example')

  await closed.harness.open('s')
  expect((await closed.request('POST', '/sessions/s/cancel')).status).toBe(200)
  expect((await closed.request('POST', '/sessions/s/cancel', undefined, { origin: 'null' })).status).toBe(415)
})
