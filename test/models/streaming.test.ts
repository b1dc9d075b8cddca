import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { start } from './session.js'
import { callDelta, DONE, delta, end, event, httpError, openStream, streams, wireServer } from './wire.js'

const DONE_REPLY = streams.chat({ text: 'Done.' })
const [A, B] = ['{"word":"a"}', '{"word":"b"}']

async function run(answers, settings = {}) {
  const { spec, requests } = await wireServer(answers)
  const started = await start({ model: { ...spec, ...settings } })
  return { ...started, requests, result: await started.session.send('Go') }
}

describe('two calls are told apart', () => {
  test.for([
    [
      'with the same index',
      callDelta({ index: 0, id: 'x' }, 'echo', A) + callDelta({ index: 0, id: 'y' }, 'echo', B),
    ],
    ['with no index', callDelta({ id: 'x' }, 'echo', A) + callDelta({ id: 'y' }, 'echo', B)],
    ['with no id', callDelta({ index: 0 }, 'echo', A) + callDelta({ index: 1 }, 'echo', B)],
    ['with neither', callDelta({}, 'echo', A) + callDelta({}, 'echo', '') + callDelta({}, null, B)],
    [
      'with the same id',
      callDelta({ index: 0, id: 'x' }, 'echo', A) + callDelta({ index: 1, id: 'x' }, 'echo', B),
    ],
    [
      'with the same index and id',
      callDelta({ index: 0, id: 'x' }, 'echo', A) + callDelta({ index: 0, id: 'x' }, 'echo', B),
    ],
    [
      'with arguments as objects',
      callDelta({ index: 0 }, 'echo', { word: 'a' }) + callDelta({ index: 1 }, 'echo', { word: 'b' }),
    ],
    [
      'when their pieces alternate',
      callDelta({ index: 0, id: 'x' }, 'echo', '{"wo') +
        callDelta({ index: 1, id: 'y' }, 'echo', '{"word"') +
        callDelta({ index: 0 }, undefined, 'rd":"a"}') +
        callDelta({ index: 1 }, undefined, ':"b"}'),
    ],
    [
      'when each piece repeats the name, and has an empty id',
      callDelta({ index: 0, id: 'x' }, 'echo', '{"wo') +
        callDelta({ index: 0, id: '' }, 'echo', 'rd":"a"}') +
        callDelta({ index: 0, id: '' }, 'echo', '') +
        callDelta({ index: 1, id: 'y' }, 'echo', B),
    ],
  ])('%s', async ([, stream]) => {
    const { ran, requests } = await run([stream + end('tool_calls'), DONE_REPLY])
    expect(ran).toEqual([{ word: 'a' }, { word: 'b' }])
    const ids = requests[1].body.messages.at(-3).tool_calls.map(({ id }) => id)
    expect(new Set(ids).size).toBe(2)
    expect(requests[1].body.messages.slice(-2).map((message) => message.tool_call_id)).toEqual(ids)
  })
})

test('calls run even when the finish reason is stop', async () => {
  expect((await run([callDelta({ index: 0 }, 'echo', A) + end('stop'), DONE_REPLY])).ran).toHaveLength(1)
})

test('a finish reason of tool_calls with no call ends the turn', async () => {
  const { result, requests } = await run([delta({ content: 'Hm.' }) + end('tool_calls')])
  expect(result).toMatchObject({ status: 'completed', text: 'Hm.' })
  expect(requests).toHaveLength(1)
})

test('empty or null choices do no harm, and the last usage counts', async () => {
  const usage = (completion) => ({ prompt_tokens: 30, completion_tokens: completion })
  const { result } = await run([
    event({ choices: [] }) +
      event({ choices: [{ delta: { content: 'Hi' } }], usage: usage(1) }) +
      event({ choices: [{ delta: null, finish_reason: 'stop' }], usage: usage(2) }) +
      event({ choices: null, usage: usage(3) }) +
      DONE,
  ])
  expect(result).toMatchObject({ text: 'Hi', usage: { inputTokens: 30, outputTokens: 3 } })
})

test('reasoning that is left out of completion_tokens is counted as output', async () => {
  const usage = { prompt_tokens: 30, completion_tokens: 5, total_tokens: 135 }
  const { result } = await run([delta({ content: 'Hi' }) + event({ usage }) + end()])
  expect(result.usage).toMatchObject({ outputTokens: 105, reasoningTokens: 100 })
})

test.for([
  ['closes with no finish reason', delta({ content: 'Half' })],
  ['has an end mark after half a call', callDelta({ index: 0 }, 'echo', '') + DONE],
  ['is empty', ''],
  ['holds nothing but its end mark', DONE],
  ['finishes with an error', delta({ content: 'Half' }) + end('error')],
  ['holds an event that is not JSON', `${delta({ content: 'Half' })}data: {"choi\n\n${end()}`],
])('a stream that %s is a failed attempt', async ([, stream]) => {
  const { result, ofType } = await run([stream, DONE_REPLY])
  expect(result.text).toBe('Done.')
  expect(ofType('reply.discarded')).toHaveLength(1)
})

test.for([
  ['a finish reason and no end mark', delta({ content: 'Hi' }) + delta({}, 'stop')],
  ['an end mark and no finish reason', delta({ content: 'Hi' }) + DONE],
  ['no blank line after its last event', delta({ content: 'Hi' }) + delta({}, 'stop').trim()],
  ['a byte order mark', `\ufeff${delta({ content: 'Hi' })}${end()}`],
  [
    'a connection that stays open',
    (response) => openStream(response).write(delta({ content: 'Hi' }) + end()),
  ],
  [
    'one JSON document in place of events',
    httpError(200, { choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] }),
  ],
  ['lists in place of text', delta({ content: [{ thinking: [{ text: 'Hm' }] }, { text: 'Hi' }] }) + end()],
])('a reply with %s is read', async ([, answer]) => {
  const { result, requests } = await run([answer])
  expect(result).toMatchObject({ status: 'completed', text: 'Hi' })
  expect(requests).toHaveLength(1)
})

test.for([
  ['a content filter', delta({ content: 'Well' }) + end('content_filter')],
  ['a refusal', delta({ refusal: 'I cannot.' }) + end()],
])('%s fails the turn, with no retry', async ([, stream]) => {
  const { result, requests } = await run([stream])
  expect(result).toMatchObject({ status: 'failed', error: { message: expect.stringContaining('refused') } })
  expect(requests).toHaveLength(1)
})

test('a web page in place of a stream points at the address', async () => {
  expect((await run([httpError(200, '<!doctype html>')])).result.error.message).toMatch(/web page.*baseURL/)
})

test('CRLF, data with no space and text sent byte by byte give the same answer', async () => {
  const stream = streams.chat({ text: '你😀' }).replaceAll('\n', '\r\n').replaceAll('data: ', 'data:')
  const { result } = await run([
    async (response) => {
      openStream(response)
      for (const byte of Buffer.from(stream))
        await new Promise((sent) => response.write(Buffer.of(byte), sent))
      response.end()
    },
  ])
  expect(result.text).toBe('你😀')
})

const pings = (ping, count) => async (response) => {
  openStream(response)
  for (let sent = 0; sent < count && !response.destroyed; sent++) {
    response.write(ping)
    await sleep(50)
  }
  response.end(DONE_REPLY)
}

test.for([': ping\n\n', 'data: {}\n\n'])('pings of %j keep a silent stream alive', async (ping) => {
  const { result, requests } = await run([pings(ping, 30)], { timeouts: { idleMs: 1000 } })
  expect(result.text).toBe('Done.')
  expect(requests).toHaveLength(1)
})

test('pings for ever end at the limit on progress', async () => {
  const endless = pings(': ping\n\n', Number.POSITIVE_INFINITY)
  const { result, ofType } = await run([endless, DONE_REPLY], { timeouts: { progressMs: 1000 } })
  expect(result.text).toBe('Done.')
  expect(ofType('reply.discarded')[0].error.message).toContain('timeouts.progressMs')
})

test('text and half a call before a reset are dropped, and only the retry runs', async () => {
  const resets = (response) =>
    openStream(response).write(delta({ content: 'First' }) + callDelta({ index: 0 }, 'echo', '{"wo'), () =>
      response.destroy(),
    )
  const { ran, events, session } = await run([resets, streams.chat({ calls: [['echo', B]] }), DONE_REPLY])
  expect(ran).toEqual([{ word: 'b' }])
  expect(events.map(({ type }) => type).join()).toContain('text.delta,reply.discarded')
  expect(JSON.stringify(await session.transcript())).not.toContain('First')
})

test("OpenRouter's reasoning blocks go back whole, with their signatures", async () => {
  const piece = (fields) =>
    delta({ reasoning: fields.text, reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] })
  const first =
    piece({ text: 'Le' }) +
    piece({ text: 't me' }) +
    piece({ signature: 'S' }) +
    callDelta({}, 'echo', A) +
    end()
  const { requests } = await run([first, DONE_REPLY])
  expect(requests[1].body.messages.at(-2).reasoning_details).toEqual([
    { type: 'reasoning.text', index: 0, text: 'Let me', signature: 'S' },
  ])
})

test('a custom fetch that ignores its signal is still given up', async () => {
  const { result } = await run([], { fetch: () => new Promise(() => {}), timeouts: { idleMs: 10 } })
  expect(result.error.message).toContain('sent nothing')
})

test('calls share one connection', async () => {
  const { spec, server } = await wireServer([streams.chat({ calls: [['echo', A]] }), DONE_REPLY])
  let connections = 0
  server.on('connection', () => connections++)
  await (await start({ model: spec })).session.send('Go')
  expect(connections).toBe(1)
})
