import fc from 'fast-check'
import { summarizeOldest } from 'turnwise'
import { createHandler } from 'turnwise/server'
import { calls, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { filler, start, tempStore, tool } from '../support/agent.js'
import { collect, connect, echo, startServer, TOKEN, textOf, viewOf } from './support.js'

test('a session that does not exist yet has the same events and view as the local one', async () => {
  const model = scriptedModel([calls('look', { at: 1 }), says(['It is ', 'blue.'])])
  const { client, harness } = await startServer({ model, tools: { look: tool() } })
  const session = client.session('new')
  const events = collect(session)

  expect(await session.send('Look')).toMatchObject({ status: 'completed', text: 'It is blue.' })

  const local = await harness.open('new')
  expect(viewOf(session)).toEqual(viewOf(local))
  expect(events.filter(({ seq }) => seq)).toEqual(await local.records({ limit: 100 }))
  expect(textOf(events)).toBe('It is blue.')
  expect(await session.records()).toEqual(await local.records({ limit: 100 }))
  expect(await session.transcript()).toEqual(await local.transcript())
  expect(await session.context({ at: 2 })).toEqual(await local.context({ at: 2 }))
  expect((await client.list()).sessions).toEqual([await local.info()])
})

/** A model whose reply is written piece by piece, as the test goes. */
function dictatedModel() {
  const { readable, writable } = new TransformStream()
  const writer = writable.getWriter()
  const chunk = (choice) =>
    writer.write(Buffer.from(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`))
  const fetch = async () => new Response(readable, { headers: { 'content-type': 'text/event-stream' } })
  return {
    model: { ...scriptedModel([]), fetch },
    say: (content) => chunk({ delta: { content } }),
    end: () => chunk({ delta: {}, finish_reason: 'stop' }).then(() => writer.close()),
  }
}

/** A `fetch` whose event streams break after the number of bytes that `nextLength` gives. */
const breakingAfter = (nextLength) => async (url, init) => {
  const response = await fetch(url, init)
  if (!url.endsWith('/events')) return response
  let left = nextLength(init.headers['last-event-id'])
  const cut = new TransformStream({
    transform(chunk, controller) {
      controller.enqueue(chunk.subarray(0, left))
      left -= chunk.length
      if (left <= 0) controller.terminate()
    },
  })
  return new Response(response.body.pipeThrough(cut), response)
}

test('a reader that joins in mid-reply gets the text so far, and a disconnect cancels nothing', async () => {
  const { model, say, end } = dictatedModel()
  const { client, request } = await startServer({ model })
  const early = client.session('s')
  collect(early)
  const { result } = await early.submit('Go')
  await say('One, ')
  await expect.poll(() => viewOf(early).draft).toBe('One, ')
  early.close()

  await say('two, ')
  const late = client.session('s')
  const events = collect(late)
  await expect.poll(() => textOf(events)).toBe('One, two, ')
  await say('three.')
  await expect.poll(() => viewOf(late).draft).toBe('One, two, three.')
  await end()
  expect((await result).text).toBe('One, two, three.')
  expect(textOf(events)).toBe('One, two, three.')
  expect(early.connection.getSnapshot().context.status).toBe('closed')

  const stream = await request('GET', '/sessions/s/events?after=1', undefined, { 'last-event-id': '3' })
  let text = ''
  for await (const chunk of stream.body) {
    text += Buffer.from(chunk)
    if (text.includes('turn.ended')) break
  }
  expect(text.match(/^id: \d+$/gm)).toEqual(['id: 4', 'id: 5'])
})

test('streams that break at any byte miss no record and no text, and repeat none', async () => {
  const { model, say, end } = dictatedModel()
  const { url } = await startServer({ model })
  const lengths = fc.sample(fc.integer({ min: 40, max: 420 }), { seed: 7, numRuns: 1000 })
  const lastIds = []
  const breaking = breakingAfter((lastId) => lengths[lastIds.push(lastId)])
  const session = connect({ url, token: TOKEN, fetch: breaking }).session('s')
  const events = collect(session)
  await session.submit('Go')
  const words = Array.from({ length: 12 }, (_, n) => `你😀${n} `)
  for (const word of words) {
    await say(word)
    await expect.poll(() => textOf(events)).toContain(word)
  }
  await end()
  await expect.poll(() => viewOf(session).status).toBe('idle')
  expect(textOf(events)).toBe(words.join(''))
  expect(events.filter(({ seq }) => seq)).toEqual(await session.records())
  expect(lastIds.filter((id) => id === '3').length).toBeGreaterThan(1)
})

test('a message whose answer is lost on the way is posted again, and runs once', async () => {
  const model = scriptedModel(echo)
  const { url } = await startServer({ model })
  let posts = 0
  const losing = async (target, init) => {
    const response = await fetch(target, init)
    return ++posts < 3 ? new Response('Bad gateway', { status: 502 }) : response
  }
  const result = await connect({ url, token: TOKEN, fetch: losing }).session('s').send('Hi')
  expect([result.text, posts, model.requests.length]).toEqual(['You said: Hi', 3, 1])
})

test('a reader that stops reading is sent no more, holds up nothing, and misses nothing later', async () => {
  const model = scriptedModel((_, index) => (index < 150 ? calls('big', { index }) : 'Done.'), {
    contextWindow: 10_000_000,
    countTokens: () => 1,
  })
  const { harness } = await startServer({ model, tools: { big: tool(() => 'x'.repeat(4000)) } })
  const session = await harness.open('s')
  const headers = { authorization: `Bearer ${TOKEN}` }
  const response = await createHandler({ harness, token: TOKEN })(
    new Request('http://app/sessions/s/events', { headers }),
  )
  const reader = response.body.getReader()
  let text = `${Buffer.from((await reader.read()).value)}`
  expect((await session.send('Go')).text).toBe('Done.')

  while (!text.includes('turn.ended')) {
    const { value } = await reader.read()
    // A chunk is all that the server held for this reader.
    expect(value.length).toBeLessThan(70_000)
    text += Buffer.from(value)
  }
  await reader.cancel()
  expect(text.length).toBeGreaterThan(600_000)
  expect(text.match(/^id: \d+$/gm)).toEqual(
    (await session.records({ limit: 5000 })).map(({ seq }) => `id: ${seq}`),
  )
})

test('a quiet stream gets heartbeats, and reading makes no session', async () => {
  const { request, harness } = await startServer({ model: scriptedModel([]) }, { heartbeatMs: 10 })
  let text = ''
  for await (const chunk of (await request('GET', '/sessions/s/events')).body) {
    text += Buffer.from(chunk)
    if (text.length >= 9) break
  }
  expect(text).toMatch(/^(:\n\n){3,}$/)
  expect(await harness.list()).toEqual({ sessions: [] })
})

test('reading takes no ownership, and a stream sees a session that the app makes itself', async () => {
  const [store, model] = [tempStore(), scriptedModel(echo)]
  const { client, harness } = await startServer({ model }, { store })
  const other = await start({ model }, { store })
  await other.session.send('Hi')
  expect(await client.session('s').transcript()).toHaveLength(2)
  await expect(client.session('s').send('Hi')).rejects.toMatchObject({ status: 409, code: 'session_busy' })

  const session = client.session('own')
  await expect.poll(() => session.connection.getSnapshot().context.status).toBe('live')
  await (await harness.open('own')).send('Hi')
  await expect.poll(() => viewOf(session).messages).toHaveLength(2)
})

test('approve, deny, steer, cancel, compact and fork work as on a local session', async () => {
  const deploy = tool(undefined, { approval: true })
  const [steered, cancelled] = [gate(), gate()]
  const model = scriptedModel([
    calls([
      ['deploy', { n: 1 }],
      ['deploy', { n: 2 }],
    ]),
    says('Half done.', { during: steered }),
    'Noted.',
    says('Never', { during: cancelled }),
  ])
  const { client } = await startServer({
    model,
    tools: { deploy },
    compaction: { strategy: summarizeOldest({ keepRecentTokens: 1 }) },
  })
  const session = client.session('s')
  collect(session)
  const [first, second] = (await session.send(`Deploy ${filler(500)}`, { id: 'one' })).approvals
  expect(viewOf(session)).toMatchObject({ status: 'waiting', approvals: [first, second] })
  expect(await session.approve(first.callId)).toMatchObject({ status: 'waiting', approvals: [second] })
  const denied = session.deny(second.callId, 'Not today')
  await steered.reached
  await session.submit('Also this', { mode: 'steer' })
  steered.open()
  expect((await denied).text).toBe('Noted.')
  expect(deploy.runs).toEqual([{ n: 1 }])
  expect(model.rawRequests[2]).toMatch(/Not today.*Also this/)

  const stopped = session.send('More')
  await cancelled.reached
  await session.cancel()
  expect((await stopped).status).toBe('cancelled')
  expect(await session.compact()).toMatchObject({ reason: 'manual' })
  expect((await session.context())[0].kind).toBe('summary')
  const fork = await client.fork('s', { at: 'one', as: 'branch' })
  expect((await fork.transcript()).at(-1).content).toBe('Noted.')
})

test('a view empties when its session is deleted, and a late result does not bring the session back', async () => {
  const { client, harness } = await startServer({ model: scriptedModel(echo) })
  const session = client.session('s')
  collect(session)
  const submission = await session.submit('One')
  await session.send('Two')
  await client.delete('s')
  await expect.poll(() => viewOf(session).messages).toEqual([])
  await expect(submission.result).rejects.toMatchObject({ code: 'session_not_found' })
  expect(await harness.list()).toEqual({ sessions: [] })
  await session.send('Anew')
  await expect
    .poll(() => viewOf(session).messages.map(({ content }) => content))
    .toEqual(['Anew', 'You said: Anew'])
})

test('the list and the transcript come in pages, also when the next session is deleted meanwhile', async () => {
  const { client } = await startServer({ model: scriptedModel(echo) })
  for (const id of 'abcdefg') await client.session(id).send('Hi')
  await client.session('a').send('Again')
  const pages = []
  let cursor: string | undefined
  do {
    const page = await client.list({ limit: 2, cursor })
    if (pages.push(page.sessions.map(({ id }) => id).join('')) === 2) await client.delete('c')
    cursor = page.cursor
  } while (cursor)
  expect(pages).toEqual(['gf', 'ed', 'ba'])

  const first = await client.session('a').transcriptPage({ limit: 2 })
  const second = await client.session('a').transcriptPage({ limit: 2, after: first.next })
  expect([first.messages.length, second.messages[0].content, second.next]).toEqual([2, 'Again', undefined])
})

test('a wrong token, a wrong url and a server that is gone each give their cause', async () => {
  const wrap = (handler) => (request) =>
    request.url.includes('/page/') ? new Response('<html>') : handler(request)
  const { url, server } = await startServer({ model: scriptedModel([]) }, { wrap })
  const stranger = connect({ url, token: 'wrong' }).session('s')
  collect(stranger)
  await expect(stranger.send('Hi')).rejects.toMatchObject({ status: 401 })
  expect(stranger.connection.getSnapshot().context).toMatchObject({
    status: 'failed',
    error: { status: 401 },
  })
  await expect(connect({ url: `${url}/page` }).list()).rejects.toThrow("Check the client's url")
  await server.close()
  await expect(connect({ url, retryMs: 50 }).list()).rejects.toMatchObject({ code: 'unreachable' })
})

test("a view's subscriber that throws stops neither the view nor the events", async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {})
  onTestFinished(() => logged.mockRestore())
  const session = (await startServer({ model: scriptedModel(echo) })).client.session('s')
  const events = collect(session)
  session.view.subscribe(() => JSON.parse('A fault of the app.'))
  await session.send('Hi')
  expect([viewOf(session).messages.length, events.at(-1).type]).toEqual([2, 'turn.ended'])
  expect(logged).toHaveBeenCalledWith(expect.any(SyntaxError))
})
