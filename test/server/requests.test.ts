import fc from 'fast-check'
import { Hono } from 'hono'
import { openStore } from 'turnwise'
import { createHandler, serve } from 'turnwise/server'
import { gate, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { collect, connect, echo, startServer, TOKEN } from './support.js'

const SEND = '/sessions/new/messages'
const endless = () => new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(4096)) })

test.for([
  ['broken JSON', ['POST', SEND, '{"content":'], 400, 'must be JSON'],
  ['Latin-1', ['POST', SEND, Buffer.from('{"content":"é"}', 'latin1')], 400, 'UTF-8'],
  ['a list for a body', ['POST', SEND, '[]'], 400, 'expected object'],
  ['no content', ['POST', SEND, {}], 400, 'content: expected text'],
  ['blank content', ['POST', SEND, { content: ' ' }], 400, 'empty'],
  ['an unknown mode', ['POST', SEND, { content: 'Hi', mode: 'now' }], 400, 'mode'],
  ['deep nesting', ['POST', '/ag-ui', '['.repeat(5000)], 400, 'nested more than 64'],
  ['a form', ['POST', SEND, 'a=b', { 'content-type': 'text/plain' }], 415, 'application/json'],
  ['a large body', ['POST', SEND, { content: 'x'.repeat(20_000) }], 413, '10000 bytes'],
  ['a body with no end', ['POST', SEND, endless], 413, '10000 bytes'],
  ['a long id', ['GET', `/sessions/${'x'.repeat(1025)}/state`], 400, '1024 characters'],
  ['a broken escape', ['GET', '/sessions/%E0%A4/state'], 400, 'percent-encoded'],
  ['a page that is too long', ['GET', '/sessions/s/records?limit=5001'], 400, 'limit'],
  ['a negative seq', ['GET', '/sessions/s/transcript?after=-1'], 400, 'after: expected a whole number'],
  ['a made-up cursor', ['GET', '/sessions?cursor=7'], 400, 'cursor'],
  [
    'a bad event id',
    ['GET', '/sessions/s/events', undefined, { 'last-event-id': 'x' }],
    400,
    'Last-Event-ID',
  ],
  ['an event id from the future', ['GET', '/sessions/s/events?after=9'], 409, 'no event 9'],
  ['an unknown approval', ['POST', '/sessions/s/approvals', { callId: 'c', approved: true }], 404, 'No call'],
  ['a fork with no turn', ['POST', '/sessions/s/fork', {}], 400, 'no ended turn'],
  ['a read of no session', ['GET', '/sessions/new/state'], 404, 'no session'],
  ['a cancel of no session', ['POST', '/sessions/new/cancel'], 404, 'no session'],
  [
    'a run with no message',
    ['POST', '/ag-ui', { threadId: 's', runId: 'r', messages: [] }],
    400,
    'nothing to do',
  ],
  ['an unknown route', ['PUT', '/sessions/s'], 404, 'no route PUT'],
])(
  '%s is refused with its cause, and stores nothing',
  async ([, [method, path, body, headers], status, cause]) => {
    const { request, harness } = await startServer(
      { model: scriptedModel([]) },
      { limits: { bodyBytes: 10_000 } },
    )
    await harness.open('s')
    const response = await request(method, path, body === endless ? endless() : body, headers)
    expect([response.status, (await response.json()).error.message]).toEqual([
      status,
      expect.stringContaining(cause),
    ])
    expect((await harness.list()).sessions).toMatchObject([{ id: 's', seq: 0 }])
  },
)

test('a body with a BOM, CRLF and brackets in its text is read as a clean one', async () => {
  const { request } = await startServer({ model: scriptedModel(echo) })
  const content = `\\"${'['.repeat(100)}`
  const body = `\ufeff{\r\n"content": ${JSON.stringify(content)},\r\n"wait": true}`
  const response = await request('POST', SEND, body, { 'content-type': 'Application/JSON; charset=UTF-8' })
  expect((await response.json()).result.text).toBe(`You said: ${content}`)
})

test('any text is a session id', async () => {
  const { client, harness } = await startServer({ model: scriptedModel(echo) })
  const pieces = [
    '.',
    '..',
    '/',
    '\\',
    '%',
    '%2F',
    '%2e',
    '"',
    '?',
    '#',
    '+',
    ' ',
    '\n',
    '\0',
    '你😀',
    '\ud83d',
    'state',
  ]
  const ids = fc.sample(fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 4 }), {
    seed: 1,
    numRuns: 60,
  })
  for (const id of new Set([...pieces, '".."', '__proto__', '你'.repeat(1024), ...ids])) {
    await client.session(id).send('Hi')
    expect((await harness.list()).sessions).toMatchObject([{ id }])
    for await (const event of client.session(id).events()) {
      expect(event.sessionId).toBe(id)
      break
    }
    await client.delete(id)
  }
})

test('a repeated Idempotency-Key runs once, even when the posts arrive together', async () => {
  const model = scriptedModel(echo)
  const { request } = await startServer({ model }, { limits: { queuedMessages: 2 } })
  const post = async () =>
    (await request('POST', SEND, { content: 'Hi', wait: true }, { 'idempotency-key': 'k' })).json()
  const answers = [...(await Promise.all([post(), post(), post(), post()])), await post()]
  for (const answer of answers) expect(answer).toMatchObject({ id: 'k', result: { text: 'You said: Hi' } })
  expect(model.requests).toHaveLength(1)
})

test('a full queue refuses new messages, even in a burst, and still takes a repeat', async () => {
  const during = gate()
  const model = scriptedModel(() => says('Done.', { during }))
  const { request, client } = await startServer({ model }, { limits: { queuedMessages: 3 } })
  const post = async (id) => (await request('POST', SEND, { content: 'Hi', id })).status
  await post('running')
  const statuses = await Promise.all(Array.from({ length: 10 }, (_, index) => post(`m${index}`)))
  expect(statuses.sort()).toEqual([...Array(3).fill(202), ...Array(7).fill(429)])
  expect(await post('running')).toBe(202)
  expect((await client.session('new').state()).view.progress.queue).toHaveLength(3)
})

test('a fault of the store reaches onError, and neither an answer nor a stream', async () => {
  const store = await openStore(':memory:')
  const errors = []
  const { url } = await startServer(
    { model: scriptedModel(echo) },
    { store, onError: (error) => errors.push(error) },
  )
  const session = connect({ url, token: TOKEN, retryMs: 0 }).session('s')
  const events = collect(session)
  await session.send('One')
  const fault = () => Promise.reject(new Error('disk full at /srv/secret.db'))
  const { commit } = store
  Object.assign(store, { commit: fault, list: fault })
  const refusals = [
    await session.send('Two').catch((error) => error),
    await connect({ url, token: TOKEN })
      .list()
      .catch((error) => error),
  ]
  await expect.poll(() => events.map(({ type }) => type)).toContain('store.failed')
  store.commit = commit

  expect(refusals).toMatchObject([
    { status: 503, code: 'store_failed' },
    { status: 500, code: 'internal' },
  ])
  expect(JSON.stringify([refusals.map(({ message }) => message), events])).not.toContain('secret')
  expect(errors.map(({ message }) => message)).toEqual(
    Array(2).fill(expect.stringContaining('/srv/secret.db')),
  )
})

test("the handler mounts in an app's own server, with or without its prefix stripped", async () => {
  const { harness } = await startServer({ model: scriptedModel(echo) })
  const kept = createHandler({ harness, token: TOKEN, basePath: '/kept' })
  const app = new Hono()
    .mount('/stripped', createHandler({ harness, token: TOKEN }))
    .all('/kept/*', ({ req }) => kept(req.raw))
  for (const prefix of ['/stripped', '/kept/']) {
    const session = connect({
      url: prefix,
      token: TOKEN,
      fetch: async (url, init) => app.request(url, init),
    }).session(`${prefix} 50%25 é?`)
    const events = collect(session)
    await session.send('Hi')
    expect(events.at(-1)).toMatchObject({ type: 'turn.ended', sessionId: `${prefix} 50%25 é?` })
  }
})

test('real answers fit the schemas in the OpenAPI document', async () => {
  const { request } = await startServer({ model: scriptedModel(echo) })
  const { paths } = await (await request('GET', '/openapi.json')).json()
  const gets = ['', '/{id}/state', '/{id}/transcript', '/{id}/context', '/{id}/records'].map((path) => [
    'get',
    path,
  ])
  const posts = ['fork', 'compact', 'cancel'].map((name) => ['post', `/{id}/${name}`, {}])
  for (const [method, path, body] of [
    ['post', '/{id}/messages', { content: 'Hi', wait: true }],
    ...gets,
    ...posts,
    ['delete', '/{id}'],
  ]) {
    const response = await request(method.toUpperCase(), `/sessions${path.replace('{id}', 's')}`, body)
    const { schema } =
      paths[`/sessions${path}`][method].responses[response.status].content['application/json']
    expect([path, z.fromJSONSchema(schema).safeParse(await response.json()).error]).toEqual([path, undefined])
  }
})

test('a port that is taken is named', async () => {
  const { url, harness } = await startServer({ model: scriptedModel([]) })
  const port = Number(new URL(url).port)
  await expect(serve({ harness, token: TOKEN, port })).rejects.toThrow(
    `Cannot listen on 127.0.0.1 port ${port}`,
  )
})

test('`wrap` may be an app of its own that rewrites the request', async () => {
  const wrap = (handler) => new Hono().mount('/api', handler).fetch
  const { url } = await startServer({ model: scriptedModel(echo) }, { wrap })
  expect(
    (
      await connect({ url: `${url}/api`, token: TOKEN })
        .session('s')
        .send('Hi')
    ).text,
  ).toBe('You said: Hi')
})

test('a body of very many values is refused, and one with many faults gets a short answer', async () => {
  const { request } = await startServer({ model: scriptedModel([]) })
  const refusal = async (count) => {
    const run = { threadId: 't', runId: 'r', messages: Array(count).fill({}) }
    return (await (await request('POST', '/ag-ui', run)).json()).error.message
  }
  expect(await refusal(1_000_000)).toContain('over 200000 values')
  expect(await refusal(1000)).toMatch(/^The body: messages\.0\.id: .{0,2100}$/s)
})
