import { createHarness, defineAgent } from 'turnwise'
import { gate, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { start, tool } from '../support/agent.ts'

const model = scriptedModel([], { contextWindow: 10_000 })

test.each([
  [{ model: undefined }, /model/],
  [{ instruction: 'x' }, /unknown option instruction/],
  [{ compaction: { thresholdPercent: 75 } }, /compaction.thresholdPercent: expected a fraction/],
  [{ compaction: { treshold: 1 } }, /unknown option compaction.treshold/],
  [{ compaction: { background: { atTokens: 9000 } } }, /atTokens is 9000.*limit of 9000/],
  [
    { compaction: { maxTokens: () => 500, background: { atTokens: () => 600 } } },
    /atTokens is 600.*limit of 500/,
  ],
  [{ limits: { steps: 0 } }, /limits.steps/],
  [{ tools: { 'my tool': tool() } }, /tools.my tool: a tool's name is/],
  [{ tools: { a: { ...tool(), aproval: true } } }, /tools.a.*aproval/],
  [{ tools: { a: tool(undefined, { input: z.string() }) } }, /tools.a.input must be an object schema/],
  [
    { tools: { a: tool(undefined, { input: z.object({ when: z.date() }) }) } },
    /tools.a.input cannot be shown/,
  ],
  [{ tools: { Bash: false } }, /no built-in tool has that name/],
])('defineAgent names what is wrong in %j', (options, message) => {
  expect(() => defineAgent({ model, ...options })).toThrow(
    expect.objectContaining({ code: 'invalid_option', message: expect.stringMatching(message) }),
  )
})

test('createHarness names what is wrong', async () => {
  await expect(createHarness({ agent: { model } })).rejects.toThrow('agent: expected what defineAgent gives')
  await expect(createHarness({ agent: defineAgent({ model }), stor: 'x' })).rejects.toThrow(
    'unknown option stor',
  )
  await expect(
    createHarness({ agent: defineAgent({ model }), store: 'mysql://u:secret@h/d' }),
  ).rejects.toThrow(/^store cannot be a mysql:\/\/ URL\. [^@]*$/)
})

test('a wrong message is refused, and nothing is logged', async () => {
  const { session, harness } = await start({ model })
  for (const [input, options, message] of [
    [' \n', undefined, /empty/],
    [42, undefined, /text/],
    [[{ type: 'image', mediaType: 'image/png', data: 'data:image/png;base64,AA' }], undefined, /base64/],
    ['x'.repeat(2 ** 25 + 1), undefined, /the limit is/],
    ['Hi', { mode: 'later' }, /mode/],
    ['Hi', { id: '' }, /id: must not be empty/],
  ]) {
    await expect(session.send(input, options)).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(message),
    })
  }
  await expect(harness.open(7)).rejects.toThrow("The session's id: expected text")
  expect(await session.records({ limit: 1 })).toEqual([])
})

test('a queue of more than 1,000 messages is refused', async () => {
  const { session } = await start({ model: scriptedModel([says('', { before: gate() })]) })
  await Promise.all(Array.from({ length: 1001 }, () => session.submit('Hi')))
  await expect(session.submit('Hi')).rejects.toMatchObject({ code: 'queue_full' })
})
