import { createAnthropic } from '@ai-sdk/anthropic'
import { defineAgent } from 'turnwise'
import { calls, countRequestTokens, gate, overflows, scriptedModel } from 'turnwise/testing'
import { afterEach, describe, expect, test, vi } from 'vitest'
import * as z from 'zod'
import { modelFromRef, resolveModel } from '../../src/models/resolve.js'
import { start } from './session.js'
import { recordingFetch, streams, wireServer } from './wire.js'

afterEach(() => vi.unstubAllEnvs())

/** Runs a turn with one call on a hosted provider, through a `fetch` that connects to nothing. */
async function hosted(id, api, options = {}) {
  const { fetch, requests } = recordingFetch([
    streams[api]({ reasoning: 'Hmm.', calls: [['echo', '{}']] }),
    streams[api]({ text: '{}' }),
  ])
  const result = await (
    await start({ model: { id, fetch, ...options.model }, ...options.agent })
  ).session.send('Hi')
  return { requests, result }
}
const withKey = { model: { apiKey: 'a-key' } }

test.for([
  ['openai/gpt-5', 'OPENAI_API_KEY', 'responses', 'https://api.openai.com/v1/responses', 'gpt-5'],
  [
    'anthropic/claude-opus-4.8',
    'ANTHROPIC_API_KEY',
    'anthropic',
    'https://api.anthropic.com/v1/messages',
    'claude-opus-4-8',
  ],
  [
    'google/gemini-2.5-flash',
    'GEMINI_API_KEY',
    'chat',
    'https://generativelanguage.googleapis.com/v1beta/openai/chat/completions',
    'gemini-2.5-flash',
  ],
  [
    'openrouter/anthropic/claude-sonnet-4.5',
    'OPENROUTER_API_KEY',
    'chat',
    'https://openrouter.ai/api/v1/chat/completions',
    'anthropic/claude-sonnet-4.5',
  ],
  [
    'groq/openai/gpt-oss-120b',
    'GROQ_API_KEY',
    'chat',
    'https://api.groq.com/openai/v1/chat/completions',
    'openai/gpt-oss-120b',
  ],
  [
    'mistral/mistral-large-2512',
    'MISTRAL_API_KEY',
    'chat',
    'https://api.mistral.ai/v1/chat/completions',
    'mistral-large-2512',
  ],
  [
    'deepseek/deepseek-chat',
    'DEEPSEEK_API_KEY',
    'chat',
    'https://api.deepseek.com/v1/chat/completions',
    'deepseek-chat',
  ],
  ['xai/grok-4', 'XAI_API_KEY', 'chat', 'https://api.x.ai/v1/chat/completions', 'grok-4'],
])('%s needs only %s', async ([id, variable, api, url, wireId]) => {
  for (const name of [variable, 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY']) vi.stubEnv(name, '')
  const keyless = await hosted(id, api)
  expect(keyless.result.error).toMatchObject({ code: 'auth', message: expect.stringContaining(variable) })
  expect(keyless.requests).toEqual([])

  vi.stubEnv(variable, 'the-key\r\n')
  const { requests, result } = await hosted(id, api)
  expect(result.status).toBe('completed')
  expect(result.usage.cost).toBeGreaterThan(0)
  const headers = api === 'anthropic' ? { 'x-api-key': 'the-key' } : { authorization: 'Bearer the-key' }
  expect(requests[0]).toMatchObject({ url, headers, body: { model: wireId } })
})

test('Ollama needs a window and no key', async () => {
  expect(() => defineAgent({ model: 'ollama/qwen3' })).toThrow(/needs a contextWindow/)
  const { requests } = await hosted('ollama/qwen3', 'chat', { model: { contextWindow: 8192 } })
  expect(requests[0].url).toBe('http://127.0.0.1:11434/v1/chat/completions')
  expect(requests[0].headers).not.toHaveProperty('authorization')
})

test.for([
  ['gpt-5', /names no known provider.*openai, anthropic/],
  ['constructor/x', /names no known provider/],
  ['openai/', /names no known provider/],
  [{ id: 'm', baseURL: 'http://localhost:1/v1' }, /needs a contextWindow/],
  [{ id: 'm', baseUrl: 'http://localhost:1/v1' }, /baseUrl/],
  [{ id: 'm', baseURL: 'localhost:1', contextWindow: 9 }, /baseURL.*must be a URL/s],
  [{ id: 'openai/gpt-5', apiKey: 'one\ntwo' }, /apiKey.*one line/s],
  [{ id: 'openai/gpt-5', contextWindow: '8k' }, /contextWindow/],
  [{ model: 'openai/gpt-5' }, /goes in `id`/],
  [undefined, /provider\/id/],
])('the wrong model %j is refused with its cause', ([model, message]) => {
  expect(() => defineAgent({ model })).toThrow(message)
})

test('windows come from the catalog, and an unlisted model is taken to have 200,000 tokens', () => {
  expect(resolveModel('openai/gpt-4o')).toMatchObject({
    ref: { contextWindow: 128_000 },
    windowIsAssumed: false,
  })
  expect(resolveModel('openai/unheard-of')).toMatchObject({
    ref: { contextWindow: 200_000 },
    windowIsAssumed: true,
    hasPrice: false,
  })
})

test.for([true, false])('an overflow lowers an assumed window (the error states it: %s)', async (states) => {
  const tooLong = (request) => countRequestTokens(request) > 12_000
  const answer = (request) => (tooLong(request) ? overflows() : 'Noted.')
  const server = scriptedModel(answer, { summaries: answer, enforceWindow: states && 12_000 })
  const { session, ofType } = await start({
    model: { id: 'xai/unheard-of', apiKey: 'a-key', fetch: server.fetch },
  })
  for (let turn = 0; turn < 20; turn++) expect((await session.send('word '.repeat(2000))).text).toBe('Noted.')
  const reasons = ofType('compaction.ended').map(({ reason }) => reason)
  expect(reasons[0]).toBe('overflow')
  expect(reasons.slice(-2)).not.toContain('overflow')
})

test("only a hosted provider's model is rebuilt from the log, and only with its own key", () => {
  const { ref } = resolveModel('anthropic/claude-opus-4.8')
  vi.stubEnv('OPENAI_API_KEY', 'other')
  vi.stubEnv('ANTHROPIC_API_KEY', '')
  expect(modelFromRef(ref)).toBeUndefined()
  vi.stubEnv('ANTHROPIC_API_KEY', 'own')
  expect(modelFromRef(ref).ref).toEqual(ref)
  expect(modelFromRef({ ...ref, baseURL: 'http://localhost:1' })).toBeUndefined()
  expect(modelFromRef({ ...ref, api: 'ai-sdk' })).toBeUndefined()
})

describe('dialects', () => {
  test('Anthropic is asked to cache the instructions and the ends of the last two requests', async () => {
    const { requests, result } = await hosted('anthropic/claude-opus-4.8', 'anthropic', withKey)
    const { system, messages, max_tokens } = requests[1].body
    for (const blocks of [system, messages[0].content, messages[2].content]) {
      expect(blocks.at(-1).cache_control).toEqual({ type: 'ephemeral' })
    }
    expect(max_tokens).toBe(32_000)
    expect(result.usage.cost).toBeCloseTo((2 * (40 * 5 + 60 * 0.5 + 20 * 25)) / 1e6, 9)
  })

  test('Anthropic gets params as fields of the body, and a cap above the budget for thinking', async () => {
    const params = { thinking: { type: 'enabled', budget_tokens: 4000 }, max_tokens: 2000 }
    const { requests } = await hosted('anthropic/claude-sonnet-4.5', 'anthropic', {
      model: { apiKey: 'a-key', params },
    })
    expect(requests[0].body).toMatchObject({ thinking: params.thinking, max_tokens: 5024 })
  })

  test('Mistral gets ids of nine characters, and no field that it rejects', async () => {
    const { body, raw } = (await hosted('mistral/mistral-large-2512', 'chat', withKey)).requests[1]
    const [reply, result] = body.messages.slice(-2)
    expect(result.tool_call_id).toMatch(/^[a-zA-Z0-9]{9}$/)
    expect(reply.tool_calls[0].id).toBe(result.tool_call_id)
    expect(raw).not.toMatch(/stream_options|reasoning/)
  })

  test.for([
    ['google/gemini-3.5-flash', 'skip_thought_signature_validator'],
    ['deepseek/deepseek-reasoner', '"reasoning_content":""'],
    ['openrouter/anthropic/claude-sonnet-4.5', '"cache_control"'],
  ])("%s can go on from another provider's call", async ([id, needed]) => {
    const { fetch, requests } = recordingFetch([streams.chat({ text: 'Hi.' })])
    const { session } = await start({
      model: scriptedModel([calls('echo')]),
      fallback: [{ id, fetch, apiKey: 'a-key' }],
    })
    expect((await session.send('Go')).text).toBe('Hi.')
    expect(requests[0].raw).toContain(needed)
  })

  test('OpenAI gets the output schema, its own name for the cap, and no request that the model rejects', async () => {
    const agent = { output: z.object({}) }
    const model = { apiKey: 'a-key', maxOutputTokens: 500, params: { temperature: 0 } }
    const responses = (await hosted('openai/gpt-4o', 'responses', { agent, model })).requests[0].body
    expect(responses).toMatchObject({
      text: { format: { type: 'json_schema' } },
      max_output_tokens: 500,
      temperature: 0,
      tools: [{ strict: false }],
    })
    expect(responses).not.toHaveProperty('include')
    const chat = (await hosted('openai/gpt-4o', 'chat', { agent, model: { ...model, api: 'chat' } }))
      .requests[0].body
    expect(chat).toMatchObject({
      response_format: { type: 'json_schema' },
      max_completion_tokens: 500,
      temperature: 0,
    })
  })
})

describe('an AI SDK model', () => {
  test('runs a turn with tools and reasoning, with its price from the catalog', async () => {
    const first = streams.anthropic({ reasoning: 'Hmm.', calls: [['echo', '{"word":"a"}']] })
    const { baseURL, requests } = await wireServer([first, streams.anthropic({ text: 'Done.' })])
    const { session, ran } = await start({
      model: createAnthropic({ baseURL, apiKey: 'a-key' })('claude-opus-4-8'),
    })
    expect(await session.send('Go')).toMatchObject({
      text: 'Done.',
      usage: { cost: expect.closeTo(0.00146, 9) },
    })
    expect(ran).toEqual([{ word: 'a' }])
    expect(requests[1].raw).toContain('SIGNED')
  })

  const handMade = (specificationVersion, doStream) => ({
    specificationVersion,
    provider: 'own',
    modelId: 'm',
    doStream,
  })

  test('of the earlier interface works, and takes settings', async () => {
    const seen = []
    const model = handMade('v2', async (options) => {
      seen.push(options)
      const finish = { type: 'finish', finishReason: 'stop', usage: { inputTokens: 30, outputTokens: 2 } }
      return { stream: ReadableStream.from([{ type: 'text-delta', id: '0', delta: 'Hi.' }, finish]) }
    })
    const { session } = await start({ model: { model, contextWindow: 4000, params: { temperature: 0 } } })
    expect(await session.send('Hi')).toMatchObject({
      text: 'Hi.',
      usage: { inputTokens: 30, outputTokens: 2 },
    })
    expect(seen[0].temperature).toBe(0)
  })

  test('that ignores its signal is still given up', async () => {
    const model = { model: handMade('v3', () => new Promise(() => {})), timeouts: { idleMs: 10 } }
    expect((await (await start({ model })).session.send('Hi')).error.message).toContain('sent nothing')
  })
})

test.each(['chat', 'responses', 'anthropic'])('%s gets params about tools only with tools', async (api) => {
  const { fetch, requests } = recordingFetch([streams[api]({ text: 'Hi.' })])
  const params = { tool_choice: 'auto', parallel_tool_calls: false, temperature: 0 }
  const model = { id: 'm', baseURL: 'http://model.invalid/v1', contextWindow: 100_000, api, fetch, params }
  for (const builtins of [false, true]) await (await start({ model, tools: {}, builtins })).session.send('Hi')
  expect(requests.map(({ body }) => Object.keys(params).filter((name) => name in body))).toEqual([
    ['temperature'],
    Object.keys(params),
  ])
})

test('a running turn keeps its key when setModel changes only that', async () => {
  const held = gate()
  const model = scriptedModel([calls('echo', {}, { before: held }), 'One.', 'Two.'])
  const { session } = await start({ model })
  await session.setModel({ ...model, apiKey: 'first' })
  const turn = session.send('Go')
  await held.reached
  await session.setModel({ ...model, apiKey: 'second' })
  held.open()
  await turn
  await session.send('Again')
  expect(model.requestHeaders.map(({ authorization }) => authorization.slice(7))).toEqual([
    'first',
    'first',
    'second',
  ])
})
