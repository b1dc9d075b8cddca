import { calls, fails, gate, overflows, says, scriptedModel } from 'turnwise/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { start } from './session.js'

describe.for(['in process', 'over HTTP'])('%s', (way) => {
  async function open(model) {
    if (way === 'in process') return start({ model })
    const { spec, close } = await model.listen()
    onTestFinished(close)
    return start({ model: spec })
  }

  test('steps play in order, and requests are recorded', async () => {
    const model = scriptedModel([
      fails({ body: '' }),
      says('Half', { cut: true }),
      calls([['echo', { word: 'a' }], ['echo']]),
      'Done.',
    ])
    const { session, ran } = await open(model)
    const { text, usage } = await session.send('Go')
    expect(text).toBe('Done.')
    expect(usage.inputTokens).toBeGreaterThan(0)
    expect(ran).toEqual([{ word: 'a' }, {}])
    expect(model.rawRequests.map((raw) => JSON.parse(raw))).toEqual(model.requests)
    expect(model.requests[3].messages.at(-2)).toMatchObject({ role: 'tool', content: 'echo a' })
  })

  test('a summary uses up no step', async () => {
    const model = scriptedModel(['One.', overflows(), 'Two.'])
    const { session } = await open(model)
    await session.send('word '.repeat(2000))
    expect((await session.send('More')).text).toBe('Two.')
    expect([model.turnRequests.length, model.summaryRequests.length]).toEqual([3, 1])
  })

  test('a gate holds a reply in mid-stream until it opens', async () => {
    const during = gate()
    const { session, streamed, ofType } = await open(scriptedModel([says(['a', 'b'], { during })]))
    const result = session.send('Go')
    await expect.poll(streamed).toBe('ab')
    expect(ofType('reply.ended')).toEqual([])
    during.open()
    expect((await result).text).toBe('ab')
  })

  test.for(['before', 'during'])('a gate %s a reply notices a cancel', async (place) => {
    const held = gate()
    const { session } = await open(scriptedModel([says('Hi', { [place]: held })]))
    const result = session.send('Go')
    await held.reached
    await session.cancel()
    await held.aborted
    expect((await result).status).toBe('cancelled')
  })

  test('a script that has run out fails the turn, and says so', async () => {
    expect((await (await open(scriptedModel([]))).session.send('Go')).error.message).toContain('no step 1')
  })
})

const user = { role: 'user', content: 'Hi' }
const result = { role: 'tool', tool_call_id: 'a', content: '' }
const call = (json = '{}') => ({
  role: 'assistant',
  tool_calls: [{ id: 'a', function: { name: 'f', arguments: json } }],
})

test.for([
  ['has no result', [user, call()]],
  ['has no result', [user, call(), user]],
  ['answers no open tool call', [user, result]],
  ['repeats the tool call id', [user, call(), result, call(), result]],
  ['empty assistant message', [user, { role: 'assistant', content: '' }]],
  ['not JSON', [user, call('{"a"'), result]],
  ['ill-formed Unicode', [{ role: 'user', content: '\ud83d' }]],
  ['late system message', [user, { role: 'system', content: 'Hi' }]],
  ['no user message', [{ role: 'system', content: 'Hi' }]],
  ['right after a tool result', [user, call(), result, user]],
  ['maximum context length is 50 tokens', [user], 48],
])('a request is rejected: %s', async ([fault, messages, cap]) => {
  const model = scriptedModel(['Hi'], { checkHistory: 'strict', enforceWindow: 50 })
  const response = await model.fetch('', { body: JSON.stringify({ messages, max_tokens: cap }) })
  expect(response.status).toBe(400)
  expect(model.rejections).toEqual([expect.stringContaining(fault)])
})
