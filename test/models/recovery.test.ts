import { defineTool } from 'turnwise'
import { calls, fails, says, scriptedModel } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { PIXEL, start, tempStore } from './session.js'
import { httpError, streams, wireServer } from './wire.js'

const HELLO = streams.chat({ text: 'Hello.' })
const failure = (status, error) => fails({ status, body: { error } })

describe('retries', () => {
  test('a Retry-After date is never cut short', async () => {
    const date = new Date(Date.now() + 2000).toUTCString()
    const { spec, requests } = await wireServer([httpError(429, '', { 'retry-after': date }), HELLO])
    expect((await (await start({ model: spec })).session.send('Hi')).text).toBe('Hello.')
    expect(requests[1].at).toBeGreaterThanOrEqual(Date.parse(date))
  })

  test('a very long Retry-After is reported at once', async () => {
    const model = scriptedModel([fails({ status: 429, headers: { 'retry-after': '10800' } })])
    const { error } = await (await start({ model })).session.send('Hi')
    expect(error).toMatchObject({
      code: 'rate_limit',
      message: expect.stringContaining('10800 s'),
    })
    expect(model.requests).toHaveLength(1)
  })

  test('the deadline of a retry survives a restart, and fires once', async () => {
    const { spec, requests } = await wireServer([httpError(429, '', { 'retry-after': '2' }), HELLO])
    const store = tempStore()
    const before = await start({ model: spec }, { store })
    before.session.send('Hi').catch(() => {})
    await expect.poll(() => before.ofType('reply.discarded')).toHaveLength(1)
    await before.harness.close()
    const { session } = await start({ model: spec }, { store })
    expect((await session.settled()).text).toBe('Hello.')
    expect(requests).toHaveLength(2)
    expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(2000)
  })

  test('waits grow and differ', async () => {
    const waits = []
    for (let round = 0; round < 3; round++) {
      const model = scriptedModel(() => fails())
      const { session, ofType } = await start({ model, retry: { attempts: 4, baseMs: 40 } })
      await session.send('Hi')
      waits.push(
        ofType('reply.discarded')
          .filter(({ retryAt }) => retryAt)
          .map(({ retryAt, at }) => retryAt - at),
      )
    }
    for (const [first, , third] of waits) expect(third).toBeGreaterThan(first)
    expect(new Set(waits.map(String)).size).toBeGreaterThan(1)
  })

  test.for([
    ['a wrong key', failure(401, { message: 'No.' }), 'auth'],
    ['spent quota', failure(429, { code: 'insufficient_quota' }), 'quota'],
    ['a bad request', failure(400, { message: 'Unknown field.' }), 'model_error'],
  ])('%s is not retried, and the session goes on', async ([, step, code]) => {
    const { session } = await start({ model: scriptedModel([step, 'Back.']) })
    expect(await session.send('Hi')).toMatchObject({ status: 'failed', error: { code } })
    expect((await session.send('Hi again')).text).toBe('Back.')
  })

  test('a server that is down is named', async () => {
    const { spec, server } = await wireServer([])
    server.close()
    const { error } = await (await start({ model: spec })).session.send('Hi')
    expect(error.message).toMatch(/Cannot reach .*127\.0\.0\.1.*ECONNREFUSED.*server is running/)
  })

  test('an output cap that is too high is lowered, with no compaction', async () => {
    const tooHigh = failure(400, {
      message: 'max_tokens is too large: 9000. This model supports at most 4096.',
    })
    const model = scriptedModel([tooHigh, calls('echo'), 'Done.'], { maxOutputTokens: 9000 })
    expect((await (await start({ model })).session.send('Hi')).text).toBe('Done.')
    expect(model.requests.map((request) => request.max_tokens)).toEqual([9000, 4096, 4096])
  })

  test.for([
    [400, 'messages[1]: unknown variant `image_url`, expected `text`'],
    [400, 'Invalid content type. image_url is only supported by certain models.'],
    [400, 'Could not process image'],
    [400, 'messages.0.content.1.image.source.base64: image exceeds 5 MB maximum'],
    [404, 'No endpoints found that support image input'],
    [500, 'image input is not supported - hint: you may need to provide the mmproj'],
  ])('an image that a model rejects does not break the session: %i %s', async ([status, message]) => {
    const model = scriptedModel((request) =>
      JSON.stringify(request).includes(PIXEL) ? failure(status, { message }) : 'Fine.',
    )
    const { session } = await start({ model })
    expect((await session.send([{ type: 'image', mediaType: 'image/png', data: PIXEL }])).text).toBe('Fine.')
    expect((await session.send('More')).text).toBe('Fine.')
    expect(model.requests).toHaveLength(3)
    expect(model.requests[2].messages[1].content).toContain('An image was left out')
    expect(JSON.stringify(await session.transcript())).toContain(PIXEL)
  })

  test('an image that was rejected before a restart does not cost a later one', async () => {
    const model = scriptedModel((request) =>
      JSON.stringify(request).includes('BADBAD') ? failure(400, { message: 'Invalid image.' }) : 'Fine.',
    )
    const store = tempStore()
    for (const data of ['BADBAD', PIXEL]) {
      const { session, harness } = await start({ model }, { store })
      await session.send([{ type: 'image', mediaType: 'image/png', data }])
      await harness.close()
    }
    expect(model.rawRequests.at(-1)).toContain(PIXEL)
  })

  test('an empty stream, twice for a long request, is taken as an overflow', async () => {
    const { spec } = await wireServer([HELLO, '', '', HELLO])
    const { session, ofType } = await start({ model: spec })
    await session.send('word '.repeat(2000))
    expect((await session.send('More')).text).toBe('Hello.')
    expect(ofType('compaction.ended')).toMatchObject([{ reason: 'overflow' }])
  })

  test('empty streams for a short request are no overflow', async () => {
    const { session } = await start({ model: (await wireServer([''])).spec })
    expect((await session.send('Hi')).error.code).toBe('model_error')
  })

  test('a request above the rate limit is not sent again as it is', async () => {
    const model = scriptedModel(() => failure(429, { message: 'TPM: Limit 100, Requested 900' }))
    expect((await (await start({ model })).session.send('Hi')).error.code).toBe('rate_limit')
    expect(model.requests).toHaveLength(1)
  })
})

describe('fallback', () => {
  test('takes over for the rest of the turn, and the next turn tries the first model again', async () => {
    const model = scriptedModel([fails(), fails(), fails(), 'First is back.'])
    const spare = scriptedModel([calls('echo'), 'From the spare.'], { id: 'spare' })
    const { session } = await start({ model, fallback: [spare] })
    expect((await session.send('Hi')).text).toBe('From the spare.')
    expect((await session.send('Hi again')).text).toBe('First is back.')
  })

  test('goes down the list, and reports the last failure', async () => {
    const quota = scriptedModel([failure(402, {})])
    const auth = scriptedModel([failure(401, {})], { id: 'spare' })
    const { session } = await start({ model: quota, fallback: [auth] })
    expect((await session.send('Hi')).error.code).toBe('auth')
  })

  test('takes over when the summary that the call needs cannot be had from the first model', async () => {
    const options = { contextWindow: 3000, summaries: () => fails({ status: 503 }) }
    const model = scriptedModel(['Noted.'], options)
    const spare = scriptedModel(['From the spare.'], { id: 'spare' })
    const { session } = await start({ model, fallback: [spare] })
    await session.send('one '.repeat(1800))
    expect((await session.send('two '.repeat(1800))).text).toBe('From the spare.')
    expect([model.turnRequests.length, spare.rejections]).toEqual([1, []])
  })

  test('with a smaller window gets a context that fits it', async () => {
    const model = scriptedModel(['Noted.', 'Noted.', failure(402, {})])
    const spare = scriptedModel(['Fits.'], { id: 'spare', contextWindow: 3000, enforceWindow: true })
    const { session } = await start({ model, fallback: [spare] })
    for (const word of ['one ', 'two ']) await session.send(word.repeat(2000))
    expect((await session.send('And now?')).text).toBe('Fits.')
    expect(spare.rejections).toEqual([])
  })
})

describe('limits', () => {
  const forEver = (options) =>
    scriptedModel(
      (_, index) => calls('echo', { word: `${index}` }, { usage: { inputTokens: 900, outputTokens: 100 } }),
      options,
    )

  test('a token limit ends the turn, and the next has its own', async () => {
    const model = forEver()
    const { session } = await start({ model, limits: { tokens: 2500 } })
    expect((await session.send('Go')).error.code).toBe('budget')
    expect(model.requests).toHaveLength(3)
    await session.send('Go on')
    expect(model.requests).toHaveLength(6)
    expect(model.rejections).toEqual([])
  })

  test('a cost limit ends the turn', async () => {
    const model = forEver({ price: { input: 1000, output: 1000 } })
    const result = await (await start({ model, limits: { cost: 1.5 } })).session.send('Go')
    expect(result).toMatchObject({ error: { code: 'budget' }, usage: { cost: 2 } })
  })

  test.for([[{ tokens: 500 }], [{ cost: 0.5 }]])(
    '%j holds on a server that reports no usage',
    async ([limits]) => {
      const step = (_, index) => calls('echo', { word: `${index}` }, { usage: false })
      const model = scriptedModel(step, { price: { input: 1000, output: 1000 } })
      expect((await (await start({ model, limits })).session.send('Go')).error.code).toBe('budget')
      expect(model.requests.length).toBeLessThan(20)
    },
  )

  test('a cost limit is refused for any model with no known price', async () => {
    const priced = forEver({ id: 'priced', price: { input: 1, output: 1 } })
    const limits = { cost: 1 }
    await expect(start({ model: forEver(), limits })).rejects.toThrow(/price/)
    await expect(start({ model: priced, fallback: [forEver()], limits })).rejects.toThrow(/price/)
    await expect((await start({ model: priced, limits })).session.setModel(forEver())).rejects.toThrow(
      /price/,
    )
  })

  test('the same call with the same result is warned, then stopped', async () => {
    const model = scriptedModel(() => calls('echo', { word: 'same' }))
    const { session, ofType } = await start({ model })
    expect((await session.send('Go')).error.code).toBe('loop_detected')
    expect(model.requests).toHaveLength(6)
    expect(model.requests[3].messages.at(-1).content).toContain(ofType('notice')[0].text)
  })

  test('a poll whose result changes goes on', async () => {
    let percent = 0
    const poll = defineTool({ description: 'Polls', input: z.object({}), execute: () => `${percent++}%` })
    const model = scriptedModel((_, index) => (index < 20 ? calls('poll') : 'Finished.'))
    const { session, ofType } = await start({ model, tools: { poll } })
    expect((await session.send('Wait')).text).toBe('Finished.')
    expect(ofType('notice')).toEqual([])
  })

  test('a server that takes no user message after a result still gets the warning', async () => {
    const model = scriptedModel(() => calls('echo'), { checkHistory: 'strict' })
    const { session } = await start({ model: { ...model, strictTurnOrder: true } })
    expect((await session.send('Go')).error.code).toBe('loop_detected')
    expect((await session.send('Try again')).error.code).toBe('loop_detected')
    expect(model.rejections).toEqual([])
  })
})

describe('output', () => {
  const output = z.object({ count: z.number() })

  test.each(['\n', '\r\n'])('an answer with %j is parsed and checked, also after a restart', async (end) => {
    const model = scriptedModel([calls('echo'), ['```json', '{"count":3}', '```'].join(end)])
    const store = tempStore()
    const { session, harness } = await start({ model, output }, { store })
    expect((await session.send('Count')).output).toEqual({ count: 3 })
    expect(model.requests[0].messages[0].content).toContain('"count"')
    expect(model.requests[0]).not.toHaveProperty('response_format')
    await harness.close()
    expect((await (await start({ model, output }, { store })).session.settled()).output).toEqual({ count: 3 })
  })

  test('a wrong answer is sent back with its fault', async () => {
    const model = scriptedModel(['{"count":"three"}', '{"count":3}'])
    expect((await (await start({ model, output })).session.send('Count')).output).toEqual({ count: 3 })
    expect(model.requests[1].messages.at(-1).content).toMatch(/expected number/)
  })

  test('an answer that stays wrong fails the turn', async () => {
    const result = await (await start({ model: scriptedModel(() => says('Three.')), output })).session.send(
      'Count',
    )
    expect(result).toMatchObject({ status: 'failed', error: { code: 'invalid_output' } })
    expect(result.output).toBeUndefined()
  })
})
