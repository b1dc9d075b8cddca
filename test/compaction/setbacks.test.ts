import { fails, overflows, says, scriptedModel } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { filler, said, start, tempStore } from '../support/agent.ts'
import { compacting, outline } from './setup.ts'

describe('at the default limit of a large window', () => {
  const thinksFor = (tokens) => (request) =>
    request.max_tokens < tokens ? says('So f', { finish: 'length' }) : 'Summary 1.'

  test.each([
    [5000, ['extends']],
    [25_000, ['extends', 'piece', 'piece']],
  ])('a summary that needs %i tokens to think gets them', async (tokens, routes) => {
    const { chat, session, model, reports } = await compacting({
      model: { contextWindow: 200_000, maxOutputTokens: 32_000, summaries: thinksFor(tokens) },
    })
    await chat(...Array(28).fill(6500))
    await session.settled()
    expect(reports.map(({ error }) => error)).toEqual([undefined])
    expect(model.summaryRequests.map(({ messages }) => (messages.length > 2 ? 'extends' : 'piece'))).toEqual(
      routes,
    )
    expect(model.rejections).toEqual([])
  })
})

describe('a message that could fit is kept whole after an overflow', () => {
  const message = (tokens) => `${filler(tokens / 2)}keep this ${filler(tokens / 2)}`

  test('while the summary fails', async () => {
    const { chat, session, model } = await compacting({
      script: ['One.', 'Two.', overflows(), 'Three.'],
      model: { summaries: () => fails({ status: 503 }) },
    })
    await chat(2000, 2000)
    expect((await session.send(message(800))).error.code).toBe('context_overflow')
    await session.send('Again')
    expect(said(model.turnRequests.at(-1))).toContain(`user: ${message(800)}`)
  })

  test('on a smaller fallback', async () => {
    const model = scriptedModel([fails({ status: 402 }), 'Back.'])
    const { session } = await start({
      model,
      fallback: [scriptedModel([], { id: 'small', contextWindow: 8000 })],
    })
    expect((await session.send(message(10_000))).error.code).toBe('context_overflow')
    await session.send('Again')
    expect(said(model.requests[1])).toContain(`user: ${message(10_000)}`)
  })
})

test.each(['setModel', 'another contextWindow', 'a turn that it failed'])(
  'a window that was learned is forgotten after %s',
  async (way) => {
    const store = tempStore()
    const before = await compacting({ store, model: { contextWindow: 100_000, enforceWindow: 10_000 } })
    await before.chat(6000, 6000)
    expect((await before.session.state()).budget.window).toBe(10_000)
    if (way === 'setModel') await before.session.setModel(before.model)
    if (way === 'a turn that it failed') await before.chat(20_000)
    await before.harness.close()

    const contextWindow = way === 'another contextWindow' ? 120_000 : 100_000
    const { session } = await compacting({ store, model: { contextWindow } })
    expect((await session.send(filler(20_000))).status).toBe('completed')
  },
)

describe("a fault in the app's own function does no lasting harm", () => {
  test('one that reorders the messages that it is given', async () => {
    const { chat, session, model } = await compacting({
      compaction: {
        strategy: ({ messages }) => void messages.reverse(),
        countTokens: ({ messages }) => messages.unshift({ role: 'user', content: 'extra' }),
      },
    })
    await chat(1)
    await session.compact()
    await chat(1)
    expect(outline(model.requests[1])).toEqual(['turn 1', 'assistant', 'turn 2'])
  })

  test.each([
    [{ keep: new Set([2]) }, expect.stringMatching(/malformed/)],
    [{ extra: 1n }, undefined],
  ])('a plan with %o', async (more, error) => {
    const strategy = ({ messages }) => ({ cut: messages[2].seq, ...more })
    const { chat, session } = await compacting({ compaction: { strategy } })
    await chat(500, 1)
    expect((await session.compact()).error).toEqual(error)
  })

  test('instructions that hang once', async () => {
    let asked = 0
    const { session } = await compacting({
      instructions: () => (asked++ ? 'Be brief.' : new Promise(() => {})),
    })
    const first = session.send('One')
    await expect.poll(() => asked).toBe(1)
    await session.cancel()
    expect([(await first).status, (await session.send('Two')).status]).toEqual(['cancelled', 'completed'])
  })
})
