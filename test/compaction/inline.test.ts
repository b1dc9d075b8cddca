import {
  builtins,
  CONTEXT_OVERFLOW_CODE,
  clearToolResults,
  compose,
  evictOldest,
  summarizeOldest,
} from 'turnwise'
import { calls, countRequestTokens, fails, gate, overflows, says, scriptedModel } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { filler, said, start, tempStore, tool } from '../support/agent.ts'
import { compacting, outline } from './setup.ts'

const read = () => tool(({ tokens }) => filler(tokens))
const rounds = (count, tokens) => (_, index) => (index < count ? calls('read', { index, tokens }) : 'Done.')

describe('the limit and the count', () => {
  test.each([
    [{}, 9000],
    [{ thresholdPercent: 0.5 }, 5000],
    [{ maxTokens: 3000, thresholdPercent: 0.5 }, 3000],
    [{ maxTokens: ({ model }) => model.contextWindow - 4000 }, 6000],
    [{ maxTokens: 50_000 }, 10_000],
  ])('with %j the limit is %i', async (compaction, limit) => {
    const { chat, reports } = await compacting({ compaction })
    await chat(limit / 2, limit / 2 - 200)
    expect(reports).toEqual([])
    await chat(300)
    expect(reports).toEqual([
      {
        reason: 'threshold',
        tokensBefore: expect.toSatisfy((n) => n > limit),
        tokensAfter: expect.toSatisfy((n) => n < limit * 0.6),
      },
    ])
  })

  test('cached tokens are part of the reported input, and counted once', async () => {
    const usage = { inputTokens: 50_000, cachedTokens: 49_000, outputTokens: 10 }
    const { chat, events } = await compacting({
      script: () => says('Done.', { usage }),
      model: { contextWindow: 200_000 },
    })
    await chat(10, 10)
    expect(events.findLast(({ type }) => type === 'model.started').tokens).toSatisfy(
      (n) => n > 50_010 && n < 50_050,
    )
  })

  test.each([
    ['no usage', false],
    ['usage that is not believable', { inputTokens: 3, outputTokens: 1 }],
  ])('with %s, Chinese text is estimated and compacted in time', async (_, usage) => {
    const model = { countTokens: (request) => said(request).join('').length }
    const { session, reports, ...run } = await compacting({
      script: () => says('好。', { usage }),
      model,
      compaction: { thresholdPercent: 0.7 },
    })
    for (let turn = 0; turn < 12; turn++) await session.send('请把这份文件翻译成英文并检查语法。'.repeat(100))
    expect([reports.length > 0, run.model.rejections]).toEqual([true, []])
  })

  test("'estimate' ignores usage, and a function counts the whole request", async () => {
    const script = () => says('Done.', { usage: { inputTokens: 9900 } })
    const estimated = await compacting({ script, compaction: { countTokens: 'estimate' } })
    await estimated.chat(100, 100)
    await estimated.session.settled()
    expect(estimated.reports).toEqual([])

    const counted = await compacting({
      script,
      compaction: { countTokens: async ({ messages }) => messages.length * 2000 },
    })
    await counted.chat(100, 100, 100)
    expect(counted.reports).toEqual([{ reason: 'threshold', tokensBefore: 10_000, tokensAfter: 4000 }])
  })

  test('usage from before a compaction does not cause another, even after a restart', async () => {
    const store = tempStore()
    const script = (_, index) => says('Done.', index === 1 ? { usage: { inputTokens: 9500 } } : {})
    const { chat, session, harness, agent, reports } = await compacting({ script, store })
    await chat(500, 500)
    await session.settled()
    await harness.close()
    await (await start(agent, { store })).session.send('More')
    expect(reports.map(({ reason }) => reason)).toEqual(['after-turn'])
  })

  test('after a turn it compacts once send has resolved', async () => {
    const held = gate()
    const { chat, session, model } = await compacting({
      script: () => filler(3000),
      model: { contextWindow: 8000, enforceWindow: false, summaries: [says('Summary 1', { before: held })] },
    })
    await chat(1000, 1000)
    await held.reached
    expect(session.actor.getSnapshot().value.turn).toBe('compacting')
    held.open()
    await chat(10)
    expect(outline(model.turnRequests.at(-1))).toEqual(['Summary 1', 'turn 2', 'assistant', 'turn 3'])
  })

  test('auto: false leaves only overflow and manual', async () => {
    const { chat, session, reports } = await compacting({
      compaction: { auto: false, maxTokens: 2000, background: true },
    })
    await chat(3000, 3000, 3000)
    expect(reports).toEqual([])
    await chat(3000, 2000)
    await session.compactNext()
    await chat(10)
    expect(reports.map(({ reason, error }) => error ?? reason)).toEqual(['overflow', 'manual'])
  })

  test('the output cap is clamped to the room left, for summaries too', async () => {
    const { chat, model } = await compacting({ model: { contextWindow: 32_000, maxOutputTokens: 16_000 } })
    await chat(1000, 19_000, 12_000)
    expect(model.requests.map(({ max_tokens }) => max_tokens === 16_000)).toEqual([true, false, false, true])
    expect([model.summaryRequests.length, model.rejections]).toEqual([1, []])
  })

  test('between compactions each request extends the one before, and so does the request for a summary', async () => {
    const { chat, model } = await compacting({ tools: { read: read() }, compaction: { maxTokens: 5000 } })
    await chat(2000, 2000, 2000)
    const [first, second, summary] = model.requests
    expect(model.rawRequests[1]).toContain(JSON.stringify(first.messages).slice(0, -1))
    expect([summary.tools, summary.messages.slice(0, second.messages.length)]).toEqual([
      second.tools,
      second.messages,
    ])
    expect(summary.messages.at(-1).content).toMatch(
      /goal.*constraints.*decisions.*files touched.*work left.*earlier summary/s,
    )
  })
})

describe('the cut', () => {
  test('it keeps the newest whole turns that fit, and the transcript keeps all, with no summary', async () => {
    const compaction = { maxTokens: 5000, strategy: summarizeOldest({ keepRecentTokens: 2200 }) }
    const { chat, session, model, events, reports } = await compacting({ compaction })
    await chat(1000, 1000, 1000, 1000, 1000)
    expect(outline(model.requests.at(-1))).toEqual(['Summary 1', 'turn 4', 'assistant', 'turn 5'])
    expect((await session.transcript()).map(({ content }) => content.slice(0, 6))).toEqual(
      [1, 2, 3, 4, 5].flatMap((n) => [`turn ${n}`, 'Done.']),
    )
    expect(events.filter(({ type }) => type === 'compaction.ended')).toMatchObject(reports)
  })

  test('in one long turn it cuts between steps, keeps the request word for word, and counts the summaries in usage', async () => {
    const script = (request, index) => (index === 0 ? 'A is done.' : rounds(41, 900)(request, index))
    const { session, model } = await compacting({ script, tools: { read: read() } })
    await session.send('Task A')
    const request = 'Task B: keep "this"\n  exactly.'
    const { status, usage } = await session.send(request)
    expect([status, model.rejections]).toEqual(['completed', []])
    expect(model.summaryRequests.length).toBeGreaterThan(3)
    expect(model.turnRequests.slice(1).every((sent) => said(sent).includes(`user: ${request}`))).toBe(true)
    expect(usage.inputTokens).toBe(
      model.requests.slice(1).reduce((sum, sent) => sum + countRequestTokens(sent), 0),
    )
  })

  test('each summary feeds the next, and a request holds only one', async () => {
    const { chat, model } = await compacting({ compaction: { maxTokens: 3000 } })
    await chat(2000, 2000, 2000, 2000)
    expect(model.summaryRequests.map((request) => outline(request)[0])).toEqual([
      'turn 1',
      'Summary 1',
      'Summary 2',
    ])
    expect(outline(model.requests.at(-1))).toEqual(['Summary 3', 'turn 4'])
  })

  test('results that together pass the window are clipped, with a notice', async () => {
    const script = [
      calls([1, 2, 3, 4, 5, 6].map((n) => ['read', { n, tokens: n === 1 ? 10 : 50_000 }])),
      'Done.',
    ]
    const { session, model } = await compacting({ script, tools: { read: read() } })
    expect([(await session.send('Go')).status, model.rejections]).toEqual(['completed', []])
    expect(
      said(model.requests[1])
        .slice(2)
        .map((text) => text.includes('did not fit')),
    ).toEqual([false, true, true, true, true, true])
  })

  test('arguments that leave no room for the next call are cleared, and the turn goes on', async () => {
    const write = tool()
    const script = [calls('write', { text: filler(12_000) }), 'Done.']
    const { session, model } = await compacting({ script, tools: { write } })
    expect([(await session.send('Go')).status, model.rejections]).toEqual(['completed', []])
    expect(write.runs).toEqual([{ text: filler(12_000) }])
    expect(model.rawRequests[1]).toContain('removed here')
    expect((await session.transcript())[1].toolCalls[0].arguments).toContain(filler(12_000))
  })

  test('a result that is over the limit and fits the window is not clipped', async () => {
    const { session, model } = await compacting({
      script: rounds(1, 2000),
      tools: { read: read() },
      compaction: { maxTokens: 1000 },
    })
    await session.send('Go')
    expect(model.requests.at(-1).messages.at(-1).content).toBe(filler(2000))
  })

  test('open todos return exactly, done ones do not, and read tracking starts anew', async () => {
    const todos = (status) => ({
      todos: [
        { content: 'Write "x"', status: 'completed' },
        { content: 'Test y', status },
      ],
    })
    const peek = tool((_, { log }) => [log.readHash('a') ?? 'unread', log.noteRead('a', 'seen')][0])
    const script = [
      calls([
        ['todo', todos('in_progress')],
        ['peek', {}],
      ]),
      calls('peek', { n: 2 }),
      'One.',
      calls([
        ['todo', todos('completed')],
        ['peek', {}],
      ]),
      'Two.',
      'Three.',
    ]
    const { chat, model, session } = await compacting({
      script,
      tools: { todo: builtins.todo, peek },
      compaction: { maxTokens: 3000 },
    })
    await chat(2000, 2000, 2000)
    expect(said(model.turnRequests[3])[0]).toMatch(/Summary 1.*todo list:\n- \[in_progress\] Test y$/s)
    expect(said(model.turnRequests[5])[0]).not.toContain('todo')
    expect(
      (await session.transcript()).filter(({ name }) => name === 'peek').map(({ content }) => content),
    ).toEqual(['unread', 'seen', 'unread'])
  })

  test('recall finds a fact from the first turn after 50 compactions', async () => {
    const script = (request) =>
      said(request).at(-1) === 'user: Which?' ? calls('recall', { query: 'the staging password' }) : 'Done.'
    const { chat, session, model, reports } = await compacting({
      script,
      tools: { recall: builtins.recall },
      compaction: { maxTokens: 1000 },
    })
    await session.send('The Staging password is tulip-42.')
    await chat(...Array(52).fill(500))
    expect(reports.length).toBeGreaterThanOrEqual(50)
    await session.send('Which?')
    expect(said(model.turnRequests.at(-2)).join()).not.toContain('tulip')
    expect(said(model.turnRequests.at(-1)).at(-1)).toMatch(
      /^tool: \[user, record 2\] The Staging password is tulip-42/,
    )
  })
})

describe('strategies', () => {
  const run = async (strategy) => {
    const started = await compacting({
      script: rounds(8, 500),
      tools: { read: read() },
      compaction: { maxTokens: 3000, strategy },
    })
    expect([(await started.session.send('Go')).status, started.model.rejections]).toEqual(['completed', []])
    return { ...started, last: said(started.model.turnRequests.at(-1)) }
  }

  test('evictOldest calls no model', async () => {
    const { model, last } = await run(evictOldest())
    expect([model.summaryRequests, last.slice(0, 2)]).toEqual([
      [],
      [expect.stringContaining('was removed'), 'user: Go'],
    ])
  })

  test('compose stops at the first strategy that is enough', async () => {
    const enough = await run(compose(clearToolResults({ keepRecent: 1 }), summarizeOldest()))
    expect([enough.model.summaryRequests, enough.last.length, enough.last[2]]).toEqual([
      [],
      17,
      expect.stringContaining('was cleared'),
    ])
    const notEnough = await run(compose(clearToolResults({ keepRecent: 6 }), summarizeOldest()))
    expect(notEnough.last[0]).toContain('Summary 1')
  })

  test('summarize takes the place of the model', async () => {
    const { model, last } = await run(
      summarizeOldest({ summarize: (messages) => `${messages.length} messages` }),
    )
    expect([model.summaryRequests, last[0]]).toEqual([[], expect.stringMatching(/\d+ messages$/)])
  })

  test("a strategy of one's own that parts a call from its result is refused", async () => {
    const { reports, last } = await run(({ messages }) => ({ cut: messages.at(-1).seq }))
    expect([reports[0].error, last.length]).toEqual([expect.stringContaining('invalid history'), 17])
  })

  test('a summary model with a small window gets the conversation in pieces', async () => {
    const small = scriptedModel([], { id: 'small', contextWindow: 2000, enforceWindow: true })
    const { chat, model } = await compacting({ compaction: { model: small } })
    await chat(3000, 3000, 4000)
    expect([model.summaryRequests, small.rejections]).toEqual([[], []])
    expect(
      small.requests.map((request) => said(request)[0].split('the ').length - 1).reduce((a, b) => a + b),
    ).toBeGreaterThan(6000)
    expect(said(small.requests[1])[0]).toContain('<earlier-summary>\nSummary 1')
    expect(outline(model.requests.at(-1))).toEqual([`Summary ${small.requests.length}`, 'turn 3'])
  })
})

describe('when it fails', () => {
  test('instructions above the limit cause no loop, and the report says why', async () => {
    const options = {
      instructions: filler(9000),
      model: { contextWindow: 32_000 },
      compaction: { maxTokens: 8000 },
    }
    const { session, model, reports } = await compacting({
      ...options,
      script: rounds(5, 10),
      tools: { read: read() },
    })
    expect((await session.send('Go')).status).toBe('completed')
    await session.settled()
    expect([model.summaryRequests, reports]).toMatchObject([
      [],
      [{ error: expect.stringContaining('instructions and tools alone') }],
    ])
  })

  test('under instructions above the limit, messages are summarized once they are most of the request', async () => {
    const { chat, model } = await compacting({ instructions: filler(1500), compaction: { maxTokens: 1000 } })
    await chat(600, 600)
    expect(model.summaryRequests).toEqual([])
    await chat(600)
    expect(outline(model.requests.at(-1))).toEqual(['Summary 1', 'turn 3'])
  })

  test('a message that can never fit costs neither a summary nor the history', async () => {
    const { chat, model } = await compacting()
    await chat(500, 50_000, 10)
    expect([model.summaryRequests, outline(model.requests.at(-1))[0]]).toEqual([[], 'turn 1'])
  })

  test.each([
    ['blank', says(' \n'), /empty/],
    ['cut off', says('Half a summ', { finish: 'length' }), /cut off/],
    ['an error', fails({ status: 500 }), /scripted failure/],
    ['longer than what it replaces', says(filler(3000)), /no shorter/],
  ])('a summary that is %s is reported, and the call goes ahead if it fits', async (_, summary, error) => {
    const { chat, session, model, reports } = await compacting({
      model: { summaries: () => summary },
      compaction: { maxTokens: 3000 },
    })
    await chat(2000, 2000)
    expect(reports[0]).toMatchObject({ reason: 'threshold', error: expect.stringMatching(error) })
    expect(outline(model.turnRequests[1])).toEqual(['turn 1', 'assistant', 'turn 2'])
    if (error.source === 'no shorter') return
    expect((await session.send(filler(7000))).error).toMatchObject({
      code: 'compaction_failed',
      message: expect.stringMatching(error),
    })
  })

  test.each([
    ['passes the window', {}],
    ['has overflowed', { contextWindow: 100_000, enforceWindow: 10_000 }],
  ])('a busy summary model is tried again when the request %s, with one report', async (_, model) => {
    const summaries = [fails({ status: 503 }), fails({ status: 429 }), 'Summary 1']
    const { chat, session, reports } = await compacting({ model: { ...model, summaries } })
    await chat(5000, 6000)
    expect([(await session.settled()).status, reports.map(({ error }) => error)]).toEqual([
      'completed',
      [undefined],
    ])
  })

  test('a summary request that overflows is split, a bounded number of times', async () => {
    const split = await compacting({
      model: {
        summaries: (request, index) =>
          countRequestTokens(request) > 2000 ? overflows() : `Summary ${index}`,
      },
    })
    await split.chat(5000, 4500)
    expect(split.reports).toEqual([expect.not.objectContaining({ error: expect.anything() })])
    const never = await compacting({ model: { summaries: () => overflows() } })
    await never.chat(5000, 4500)
    expect(never.reports[0].error).toContain('halved 4 times')
    await never.session.settled()
    expect(never.model.summaryRequests.length).toBeLessThanOrEqual(6 * never.reports.length)
  })

  test('cancel stops an inline summary at once, and leaves the history as it was', async () => {
    const held = gate()
    const { chat, session } = await compacting({ model: { summaries: [says('Half', { during: held })] } })
    await chat(5000)
    const result = session.send(filler(4500))
    await held.reached
    await session.cancel()
    await held.aborted
    expect([(await result).status, await session.context()]).toEqual([
      'cancelled',
      await session.transcript(),
    ])
  })

  test('an onCompact that throws does not affect the turn', async () => {
    const { chat, session } = await compacting({
      compaction: { onCompact: () => Promise.reject(new Error('A fault of the app.')) },
    })
    await chat(5000, 4500)
    expect((await session.settled()).status).toBe('completed')
  })
})

describe('overflow', () => {
  test('it compacts, calls again, and plans by the stated window from then on', async () => {
    const { chat, model, reports } = await compacting({
      model: { contextWindow: 100_000, enforceWindow: 5000 },
    })
    await chat(2000, 2000, 2000, 2000, 2000, 2000)
    expect(reports.map(({ reason, error }) => error ?? reason)).toEqual(['overflow', 'threshold'])
    expect([model.turnRequests.length, model.rejections.length]).toEqual([7, 1])
  })

  test('the retry has something to cut when one tool result is the cause', async () => {
    const script = [calls('read', { tokens: 2000 }), overflows(), 'Done.']
    const { session, model } = await compacting({ script, tools: { read: read() } })
    expect((await session.send('Go')).status).toBe('completed')
    expect(countRequestTokens(model.requests[2])).toBeLessThan(countRequestTokens(model.requests[1]) * 0.6)
  })

  test('it compacts once for each call, and only then asks onModelError', async () => {
    const asked = []
    const onModelError = (failure) => (asked.push(failure) === 1 ? 'retry' : undefined)
    const { chat, session, model } = await compacting({
      script: (_, index) => (index < 1 ? 'One.' : overflows()),
      onModelError,
    })
    await chat(500)
    expect((await session.send('Two')).error.code).toBe(CONTEXT_OVERFLOW_CODE)
    expect(asked).toMatchObject(
      [1, 2].map((attempt) => ({ attempt, error: { code: CONTEXT_OVERFLOW_CODE } })),
    )
    expect([model.summaryRequests.length, model.turnRequests.length]).toEqual([1, 4])
  })

  test('onModelError counts its attempts from 1 when there was nothing to cut', async () => {
    const attempts = []
    const onModelError = ({ attempt }) => (attempts.push(attempt) < 3 ? 'retry' : undefined)
    await (await compacting({ script: () => overflows(), onModelError })).chat(10)
    expect(attempts).toEqual([1, 2, 3])
  })

  test('a server that drops input in silence is taken to have overflowed', async () => {
    const script = (request) =>
      says(countRequestTokens(request) > 2048 ? 'Blind.' : 'Done.', {
        usage: { inputTokens: Math.min(2048, countRequestTokens(request)) },
      })
    const { chat, session, reports } = await compacting({ script, model: { contextWindow: 100_000 } })
    await chat(1500)
    expect((await session.send(filler(5000))).error.message).toContain('dropped the rest')
    expect([reports[0].reason, (await session.send('Short')).text]).toEqual(['overflow', 'Done.'])
  })

  test('text that takes few tokens for its length is not taken for dropped input', async () => {
    const { session, reports } = await compacting({
      script: [says('Done.', { usage: { inputTokens: 1200 } })],
      model: { contextWindow: 100_000 },
    })
    expect([(await session.send(`row ${'-'.repeat(100)}\n`.repeat(150))).status, reports]).toEqual([
      'completed',
      [],
    ])
  })

  test.each([10_000, 1_000_000])(
    'a message that can never fit fails clearly, and later turns work (told %i)',
    async (contextWindow) => {
      const { chat, session } = await compacting({ model: { contextWindow, enforceWindow: 10_000 } })
      await chat(100)
      expect((await session.send(filler(50_000))).error.code).toBe(CONTEXT_OVERFLOW_CODE)
      expect((await session.send('Shorter')).status).toBe('completed')
      expect((await session.transcript())[2].content).toBe(filler(50_000))
    },
  )
})

describe('by hand', () => {
  test('compact works on an idle session, and says when there is nothing to cut', async () => {
    const { chat, session } = await compacting()
    await chat(10)
    expect((await session.compact()).error).toContain('nothing to cut')
    await chat(3000, 3000)
    expect(await session.compact()).toEqual({
      reason: 'manual',
      tokensBefore: expect.any(Number),
      tokensAfter: expect.toSatisfy((n) => n < 3500),
    })
    expect((await session.context())[0].kind).toBe('summary')
    const busy = session.send('Hi')
    await expect(session.compact()).rejects.toMatchObject({ code: 'session_busy' })
    await busy
  })

  test('a context far below the limit is compacted too', async () => {
    const { chat, session, model } = await compacting({ model: { contextWindow: 200_000 } })
    await chat(200, 200, 200, 200)
    await session.compactNext()
    await chat(10)
    expect(outline(model.requests.at(-1))).toEqual(['Summary 1', 'turn 4', 'assistant', 'turn 5'])
  })

  test('compactNext and setModel outlive a restart, and no other model stands in for a missing one', async () => {
    const store = tempStore()
    const small = scriptedModel(() => 'Small.', { id: 'small', contextWindow: 4000, enforceWindow: true })
    const { chat, session, harness, agent, model, reports } = await compacting({ store })
    await chat(3000, 3000)
    await session.setModel(small)
    await session.compactNext()
    await harness.close()

    const without = await start(agent, { store })
    expect((await without.session.send('Hi')).error.code).toBe('model_unavailable')
    await without.harness.close()
    expect((await (await start({ ...agent, models: [small] }, { store })).session.send('Hi')).text).toBe(
      'Small.',
    )
    expect([reports.map(({ reason }) => reason), model.requests.length, small.rejections]).toEqual([
      ['manual'],
      2,
      [],
    ])
  })

  test('setModel during a turn takes effect at the next', async () => {
    const other = scriptedModel(['Other.'], { id: 'other' })
    const tools = { change: tool(() => started.session.setModel('other')) }
    const started = await compacting({ script: [calls('change', {}), 'Same.'], tools, models: [other] })
    expect([(await started.session.send('a')).text, (await started.session.send('b')).text]).toEqual([
      'Same.',
      'Other.',
    ])
  })
})
