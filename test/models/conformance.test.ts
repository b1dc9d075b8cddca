import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { LLMock } from '@copilotkit/aimock'
import { describe, expect, onTestFinished, test } from 'vitest'
import { PIXEL, start, tempFolder, tempStore } from './session.js'
import { APIS, event, httpError, openStream, streams, wireServer } from './wire.js'

describe.for(APIS)('%s', (api) => {
  const reply = streams[api]

  /** A mock that other people wrote, giving these answers in order. */
  async function aimock(...answers) {
    const mock = new LLMock({ port: 0, logLevel: 'silent' })
    for (const [index, { options, ...response }] of answers.entries()) {
      mock.addFixture({
        match: { predicate: () => mock.getRequests().length === index },
        response,
        ...options,
      })
    }
    await mock.start()
    onTestFinished(() => mock.stop())
    const model = { id: 'any', api, baseURL: `${mock.url}/v1`, apiKey: 'test', contextWindow: 100_000 }
    return { mock, model }
  }

  describe('against aimock', () => {
    test('text streams', async () => {
      const { model } = await aimock({ content: 'Hello, 世界.', options: { chunkSize: 3 } })
      const { session, streamed, ofType } = await start({ model })
      expect(await session.send('Hi')).toMatchObject({ status: 'completed', text: 'Hello, 世界.' })
      expect(streamed()).toBe('Hello, 世界.')
      expect(ofType('text.delta')).toHaveLength(4)
    })

    test('parallel calls each run and get their own result', async () => {
      const toolCalls = ['a', 'b'].map((word) => ({ name: 'echo', arguments: JSON.stringify({ word }) }))
      const { mock, model } = await aimock({ toolCalls, options: { chunkSize: 4 } }, { content: 'Done.' })
      const { session, ran } = await start({ model })
      expect(await session.send('Go')).toMatchObject({ status: 'completed', text: 'Done.' })
      expect(ran).toEqual([{ word: 'a' }, { word: 'b' }])
      const { messages } = mock.getLastRequest().body
      const ids = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id)
      expect(messages.filter(({ role }) => role === 'tool')).toMatchObject([
        { tool_call_id: ids[0], content: 'echo a' },
        { tool_call_id: ids[1], content: 'echo b' },
      ])
    })

    test('reasoning streams apart from the answer', async () => {
      const { model } = await aimock({ content: 'Four.', reasoning: 'Two and two.' })
      const { session, streamed } = await start({ model })
      expect((await session.send('2+2?')).text).toBe('Four.')
      expect(streamed('reasoning.delta')).toBe('Two and two.')
    })

    test('an overflow compacts, and the call is made again', async () => {
      const message = api === 'anthropic' ? 'prompt is too long' : 'Your input exceeds the context window.'
      const overflow = { status: 400, error: { message, type: 'invalid_request_error' } }
      const { model } = await aimock(
        { content: 'One.' },
        overflow,
        { content: 'In short.' },
        { content: 'Two.' },
      )
      const { session, ofType } = await start({ model })
      await session.send('word '.repeat(2000))
      expect(await session.send('More')).toMatchObject({ status: 'completed', text: 'Two.' })
      expect(ofType('compaction.ended')).toMatchObject([{ reason: 'overflow' }])
    })

    test('a rate limit is waited out', async () => {
      const limited = {
        status: 429,
        retryAfter: 1,
        error: { message: 'Slow down', type: 'rate_limit_error' },
      }
      const { mock, model } = await aimock(limited, { content: 'Now.' })
      const { session } = await start({ model })
      expect((await session.send('Hi')).text).toBe('Now.')
      const [first, second] = mock.getRequests()
      expect(second.timestamp - first.timestamp).toBeGreaterThanOrEqual(1000)
    })

    test('a cut stream is discarded and made again', async () => {
      const cut = { content: 'x'.repeat(40), options: { chunkSize: 1, latency: 2, truncateAfterChunks: 12 } }
      const { model } = await aimock(cut, { content: 'Whole.' })
      const { session, ofType } = await start({ model })
      expect((await session.send('Hi')).text).toBe('Whole.')
      expect(ofType('reply.discarded')).toHaveLength(1)
    })
  })

  test('cancel in mid-stream closes the connection', async () => {
    let closed = Promise.reject.bind(Promise)
    const server = await wireServer(
      [
        (response) => {
          const closing = once(response, 'close')
          closed = () => closing
          const stream = reply({ text: 'abcdefghij' })
          openStream(response).write(stream.slice(0, stream.indexOf('"j"')))
        },
        reply({ text: 'Again.' }),
      ],
      api,
    )
    const { session, streamed } = await start({ model: server.spec })
    const result = session.send('Hi')
    await expect.poll(streamed).toBe('abcdefghi')
    await session.cancel()
    expect((await result).status).toBe('cancelled')
    await closed()
    expect((await session.send('Hi again')).text).toBe('Again.')
  })

  test('usage counts cached input once, and has a cost', async () => {
    const { spec } = await wireServer([reply({ calls: [['echo', '{}']] }), reply({ text: 'Done.' })], api)
    const { session, ofType } = await start({
      model: { ...spec, price: { input: 10, cachedInput: 1, output: 50 } },
    })
    const { usage } = await session.send('Hi')
    expect(ofType('reply.ended')[0].usage).toMatchObject({
      inputTokens: 100,
      cost: expect.closeTo(0.00146, 9),
    })
    expect(usage).toMatchObject({
      inputTokens: 200,
      outputTokens: 40,
      cachedTokens: 120,
      cost: expect.closeTo(0.00292, 9),
    })
    await session.send('More')
    expect(session.view.getSnapshot().context.usage).toMatchObject({
      inputTokens: 300,
      cost: expect.closeTo(0.00438, 9),
    })
  })

  const IMAGE = {
    chat: { type: 'image_url', image_url: { url: `data:image/png;base64,${PIXEL}` } },
    responses: { type: 'input_image', image_url: `data:image/png;base64,${PIXEL}`, detail: 'auto' },
    anthropic: { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } },
  }[api]
  const lastOf = ({ body }) => (body.input ?? body.messages).at(-1)

  test("a user's image is sent as an image", async () => {
    const { spec, requests } = await wireServer([reply({ text: 'Red.' })], api)
    const { session } = await start({ model: spec })
    await session.send([
      { type: 'text', text: 'Colour?' },
      { type: 'image', mediaType: 'image/png', data: PIXEL },
    ])
    expect(lastOf(requests[0]).content).toMatchObject([{ text: 'Colour?' }, IMAGE])
  })

  test('an image from read_file is sent as an image, and splits no run of results', async () => {
    const workspace = tempFolder()
    writeFileSync(join(workspace, 'a.png'), PIXEL, 'base64')
    const calls = [
      ['read_file', '{"path":"a.png"}'],
      ['echo', '{}'],
    ]
    const { spec, requests } = await wireServer([reply({ calls }), reply({ text: 'Red.' })], api)
    const { session } = await start({ model: spec, builtins: true, workspace })
    await session.send('Look')
    const { body, raw } = requests[1]
    const parts = {
      chat: () => body.messages.at(-1).content,
      responses: () => body.input.at(-2).output,
      anthropic: () => body.messages.at(-1).content[0].content,
    }[api]()
    expect(parts.at(-1)).toMatchObject(IMAGE)
    expect(raw.split(PIXEL)).toHaveLength(2)
    if (api === 'chat')
      expect(body.messages.slice(-3).map(({ role }) => role)).toEqual(['tool', 'tool', 'user'])
  })

  test('signed reasoning goes back unchanged, also after a restart', async () => {
    const first = reply({ reasoning: 'Hmm.', text: 'Wait.', calls: [['echo', '{}']] })
    const { spec, requests } = await wireServer([first, reply({ text: 'Done.' })], api)
    const store = tempStore()
    const before = await start({ model: spec }, { store })
    await before.session.send('Go')
    await before.harness.close()
    await (await start({ model: spec }, { store })).session.send('More')

    for (const { body } of [requests[1], requests[2]]) {
      if (api === 'chat') {
        expect(body.messages[2]).toMatchObject({
          reasoning_content: 'Hmm.',
          tool_calls: [{ extra_content: { signature: 'SIGNED' } }],
        })
      } else if (api === 'responses') {
        expect(body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'] })
        expect(body.input.slice(1, 4)).toMatchObject([
          { type: 'reasoning', encrypted_content: 'SIGNED' },
          { type: 'message', content: [{ text: 'Wait.' }] },
          { type: 'function_call' },
        ])
      } else {
        expect(body.messages[1].content).toMatchObject([
          { type: 'thinking', thinking: 'Hmm.', signature: 'SIGNED' },
          { text: 'Wait.' },
          { type: 'tool_use' },
        ])
      }
    }
  })

  test.for(APIS)(
    'after a change to a provider on %s, the history is whole and its reasoning left out',
    async (next) => {
      const first = await wireServer(
        [reply({ reasoning: 'Hmm.', calls: [['echo', '{"word":"a"}']] }), reply({ text: 'Done.' })],
        api,
      )
      const second = await wireServer([streams[next]({ text: 'Hello.' })], next)
      const { session, ofType } = await start({ model: first.spec, models: [second.spec] })
      await session.send('Go')
      await session.setModel(second.spec)
      expect((await session.send('More')).text).toBe('Hello.')
      const [{ raw }] = second.requests
      expect(raw).not.toMatch(/SIGNED|Hmm/)
      expect(raw.split(ofType('tool.ended')[0].callId)).toHaveLength(3)
      await session.setModel(first.spec)
      await session.send('Back')
      expect(first.requests.at(-1).raw).toContain('SIGNED')
    },
  )

  test('reasoning that the provider no longer accepts is left out from then on', async () => {
    const error =
      api === 'responses'
        ? { code: 'invalid_encrypted_content', message: 'It could not be verified.' }
        : {
            message:
              'Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
          }
    const picky = (response, { raw }) =>
      raw.includes('SIGNED')
        ? httpError(400, { error })(response)
        : openStream(response).end(reply({ text: 'Fine.' }))
    const { spec, requests } = await wireServer(
      [reply({ reasoning: 'Hmm.', calls: [['echo', '{}']] }), picky],
      api,
    )
    const { session } = await start({ model: spec })
    expect((await session.send('Go')).text).toBe('Fine.')
    expect((await session.send('More')).text).toBe('Fine.')
    expect(requests).toHaveLength(4)
  })

  test('a call that the output cap cut never runs, and the model is told', async () => {
    const cut = reply({ calls: [['echo', '{"word":"hal']], cutOff: true })
    const { spec, requests } = await wireServer([cut, reply({ text: 'Sorry.' })], api)
    const { session, ran } = await start({ model: spec })
    expect((await session.send('Go')).text).toBe('Sorry.')
    expect(ran).toEqual([])
    expect(JSON.stringify(lastOf(requests[1]))).toMatch(/cut off/)
  })

  test('text that the output cap cut is never the whole answer', async () => {
    const { spec } = await wireServer([reply({ text: 'One, ', cutOff: true }), reply({ text: 'two.' })], api)
    expect(await (await start({ model: spec })).session.send('Count')).toMatchObject({
      status: 'completed',
      text: 'One, two.',
    })
  })

  test('a tool with no arguments runs with an empty object', async () => {
    const { spec } = await wireServer([reply({ calls: [['echo', '']] }), reply({ text: 'Done.' })], api)
    const { session, ran } = await start({ model: spec })
    await session.send('Go')
    expect(ran).toEqual([{}])
  })

  test.for([
    [{ type: 'authentication_error', message: 'Wrong key' }, 'auth', 1],
    [{ type: 'invalid_request_error', message: 'prompt is too long' }, 'context_overflow', 1],
    [{ type: 'invalid_request_error', message: 'Bad field' }, 'model_error', 1],
    [{ type: 'overloaded_error', message: 'Overloaded' }, 'model_error', 3],
  ])('an error inside a stream counts like the HTTP error: %j', async ([error, code, attempts]) => {
    const { spec, requests } = await wireServer([event({ type: 'error', error })], api)
    const { session } = await start({ model: spec })
    expect((await session.send('Hi')).error).toMatchObject({ code })
    expect(requests).toHaveLength(attempts)
  })

  test('a lone surrogate or NUL, from any side, leaves requests well-formed', async () => {
    const first = reply({ text: 'a\ud83d\0', calls: [['echo', '{"word":"b\\ud83d"}']] })
    const { spec, requests } = await wireServer([first, reply({ text: 'Done.' })], api)
    const { session } = await start({ model: spec, instructions: 'c\udc00' }, { store: tempStore() })
    expect((await session.send('d\ud83d 😀')).text).toBe('Done.')
    expect(requests[1].raw).not.toMatch(/\\ud[89a-f]/i)
    expect(requests[1].raw).toContain('d\ufffd 😀')
  })

  test('an error in mid-stream closes the connection', async () => {
    const closings = []
    const failsAndStays = (response) => {
      closings.push(once(response, 'close'))
      const events = reply({ text: 'abcdef' }).split(/(?<=\n\n)/)
      openStream(response).write(
        events.slice(0, 4).join('') + event({ type: 'error', error: { type: 'api_error', message: 'Oops' } }),
      )
    }
    const { spec } = await wireServer([failsAndStays, reply({ text: 'Whole.' })], api)
    expect((await (await start({ model: spec })).session.send('Hi')).text).toBe('Whole.')
    expect(await Promise.all(closings)).toHaveLength(1)
  })

  test('a stalled stream is given up and made again', async () => {
    const stalls = (response) => openStream(response).write(reply({ text: 'abc' }).split('"c"')[0])
    const { spec } = await wireServer([stalls, reply({ text: 'Whole.' })], api)
    const { session, ofType } = await start({ model: { ...spec, timeouts: { idleMs: 1000 } } })
    expect((await session.send('Hi')).text).toBe('Whole.')
    expect(ofType('reply.discarded')[0].error.message).toMatch(/sent nothing for 1 s.*timeouts.idleMs/)
  })
})
