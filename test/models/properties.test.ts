import fc from 'fast-check'
import { expect, test } from 'vitest'
import { resolveModel } from '../../src/models/resolve.js'
import { APIS, delta, end, streams } from './wire.js'

const signal = new AbortController().signal
const tools = []
const words = fc.string({ unit: 'grapheme', maxLength: 12 })
const reply = fc.record({
  text: words,
  reasoning: words,
  calls: fc.array(
    fc.tuple(
      fc.constantFrom('a', 'b'),
      words.map((value) => JSON.stringify({ value })),
    ),
    { maxLength: 3 },
  ),
})
const modelOn = (api, fetch) =>
  resolveModel({ id: 'm', api, baseURL: 'http://test.invalid', contextWindow: 1000, fetch })

async function read(api, pieces) {
  let streamed = ''
  async function* body() {
    for (const piece of pieces) {
      if (piece.length > 0) yield piece
      // Otherwise a stream may join the pieces again.
      await new Promise(setImmediate)
    }
  }
  const request = { system: '', tools, messages: [{ role: 'user', content: 'Hi', seq: 1 }] }
  const onText = (text) => {
    streamed += text
  }
  const result = await modelOn(api, async () => new Response(body())).call(request, { signal, onText })
  return { ...result, streamed }
}

test.for(APIS)('a valid %s stream, split at any bytes, gives the same reply', async (api) => {
  const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 })
  const property = fc.asyncProperty(
    reply,
    sizes,
    fc.constantFrom('\n', '\r\n'),
    async (sent, lengths, newline) => {
      const stream = streams[api](sent)
      const bytes = Buffer.from(stream.replaceAll('\n', newline))
      const pieces = []
      for (let at = 0; at < bytes.length; at += pieces.at(-1).length) {
        pieces.push(bytes.subarray(at, at + lengths[pieces.length % lengths.length]))
      }
      const split = await read(api, pieces)
      expect(split).toEqual(await read(api, [Buffer.from(stream)]))
      expect(split).toMatchObject({ text: sent.text, streamed: sent.text })
      expect(split.calls.map((call) => [call.name, call.arguments])).toEqual(sent.calls)
    },
  )
  await fc.assert(property, { seed: 6, numRuns: 60 })
})

test.for(APIS)('a %s stream that ends at any byte before its finish is never a reply', async (api) => {
  const property = fc.asyncProperty(reply, fc.nat(), async (sent, at) => {
    const bytes = Buffer.from(streams[api](sent))
    const finish = bytes.lastIndexOf({ chat: '"stop"', responses: '"usage"', anthropic: '"end_turn"' }[api])
    await expect(read(api, [bytes.subarray(0, at % finish)])).rejects.toMatchObject({
      failure: { kind: 'transient' },
    })
  })
  await fc.assert(property, { seed: 6, numRuns: 100 })
})

test.for(APIS)('a %s body that reuses earlier bytes equals one made afresh', async (api) => {
  const content = fc.string({
    unit: fc.constantFrom('a', '你', '\ud83d', '\0', '"', 'x'.repeat(3000)),
    maxLength: 4,
  })
  const change = fc.record({
    keep: fc.nat(6),
    add: fc.array(content, { maxLength: 3 }),
    cap: fc.integer({ min: 16, max: 4000 }),
    system: fc.constantFrom('A', 'A', 'A', 'B'),
  })
  const property = fc.asyncProperty(fc.array(change, { maxLength: 8 }), async (changes) => {
    const bodies = []
    const record = async (_url, { body }) => {
      bodies.push(body)
      return new Response(streams[api]({ text: 'k' }))
    }
    const reused = modelOn(api, record)
    const messages = [{ role: 'user', content: 'First', seq: 0 }]
    for (const { keep, add, cap, system } of changes) {
      messages.splice(
        keep + 1,
        Number.POSITIVE_INFINITY,
        ...add.map((text) => ({ role: 'user', content: text, seq: 1 })),
      )
      const request = { system, tools, messages, maxOutputTokens: cap }
      await reused.call(request, { signal })
      await modelOn(api, record).call(request, { signal })
      expect(bodies.at(-2)).toBe(bodies.at(-1))
      expect(bodies.at(-1)).not.toContain('\\ud83d')
    }
  })
  await fc.assert(property, { seed: 6, numRuns: 40 })
})

test('chunks that look alike keep all that they bring', async () => {
  const content = fc.constantFrom(
    'a',
    'b',
    '',
    null,
    '"',
    '\\',
    '\n',
    '","reasoning_content":"x',
    '"content":"a"',
  )
  const call = { function: { arguments: 'x' } }
  const fields = fc.record(
    { content, reasoning_content: fc.constant('r'), tool_calls: fc.constant([call]) },
    { requiredKeys: [] },
  )
  const property = fc.asyncProperty(fc.array(fields, { maxLength: 40, size: 'max' }), async (deltas) => {
    const { text, calls, providerState } = await read('chat', [
      Buffer.from(deltas.map((one) => delta(one)).join('') + end()),
    ])
    const joined = (pick) => deltas.map(pick).join('')
    expect(text).toBe(joined((one) => one.content))
    expect(providerState?.data.fields.reasoning_content ?? '').toBe(joined((one) => one.reasoning_content))
    expect(calls[0]?.arguments ?? '').toBe(joined((one) => one.tool_calls && 'x'))
  })
  await fc.assert(property, { seed: 6, numRuns: 200 })
})
