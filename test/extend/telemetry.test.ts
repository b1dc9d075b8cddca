import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { defineAgent } from 'turnwise'
import { calls, fails, gate, says, scriptedModel } from 'turnwise/testing'
import { beforeEach, expect, test } from 'vitest'
import { filler, start, tempStore, tool } from '../support/agent.ts'

const exporter = new InMemorySpanExporter()
const faulty = {
  onStart() {},
  onEnd(span) {
    if (span.name === 'chat faulty') throw new Error('A fault of the app.')
  },
}
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter), faulty] }).register()
beforeEach(() => exporter.reset())

const spans = () => exporter.getFinishedSpans()
const named = (name) => spans().filter((span) => span.name === name)
const within = (name, work) =>
  trace.getTracer('app').startActiveSpan(name, (span) => work().finally(() => span.end()))

/** Each span as the path to it, in the order in which they ended. */
function paths() {
  const pathOf = ({ name, parentSpanContext }) => {
    const parent = spans().find((span) => span.spanContext().spanId === parentSpanContext?.spanId)
    return parentSpanContext ? `${parent ? pathOf(parent) : '?'} > ${name}` : name
  }
  return spans().map(pathOf)
}

const scripted = (script) => scriptedModel(script, { id: 'm' })
const query = tool(() => within('query', async () => 'result-canary'))

test("a turn nests under its sender, and a tool's own spans under the tool", async () => {
  const usage = { inputTokens: 100, outputTokens: 7, cachedTokens: 60 }
  const model = scripted([calls('query', { q: 'input-canary' }, { usage }), says('answer-canary', { usage })])
  const { session, events } = await start({
    model,
    name: 'bot',
    instructions: 'system-canary',
    tools: { query },
  })
  await within('request', () => session.send('prompt-canary'))

  const turn = 'request > invoke_agent bot'
  expect(paths()).toEqual([
    `${turn} > chat m`,
    `${turn} > execute_tool query > query`,
    `${turn} > execute_tool query`,
    `${turn} > chat m`,
    turn,
    'request',
  ])
  expect(named('chat m')[0]).toMatchObject({
    kind: SpanKind.CLIENT,
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'custom',
      'gen_ai.request.model': 'm',
      'gen_ai.conversation.id': 's',
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.cache_read.input_tokens': 60,
      'gen_ai.usage.output_tokens': 7,
      'gen_ai.response.finish_reasons': ['tool_call'],
    },
  })
  expect(named('execute_tool query')[0].attributes).toMatchObject({
    'gen_ai.tool.name': 'query',
    'gen_ai.tool.call.id': events.find(({ type }) => type === 'tool.started').callId,
  })
  expect(named('invoke_agent bot')[0].attributes).toMatchObject({
    'gen_ai.agent.name': 'bot',
    'gen_ai.usage.input_tokens': 200,
    'turnwise.status': 'completed',
  })
  expect(JSON.stringify(spans().map(({ attributes, events }) => [attributes, events]))).not.toContain(
    'canary',
  )
})

test('sessions that run at once keep their own traces, and a queued message keeps its sender', async () => {
  const model = scripted(({ messages }) => (messages.at(-1).role === 'tool' ? 'done' : calls('query', {})))
  const { harness } = await start({ model, tools: { query } })
  await Promise.all(
    ['a1', 'b1', 'a2', 'c1'].map((name) =>
      within(name, async () => (await harness.open(name[0])).send('go')),
    ),
  )

  for (const name of ['a1', 'b1', 'a2', 'c1']) {
    const own = spans().filter((span) => span.spanContext().traceId === named(name)[0].spanContext().traceId)
    expect(own.flatMap(({ attributes }) => attributes['gen_ai.conversation.id'] ?? [])).toEqual(
      Array(4).fill(name[0]),
    )
    expect(own.filter((span) => span.name === 'query')).toHaveLength(1)
  }
})

test('each failure marks its span, with a code and no text', async () => {
  const broken = tool(() => Promise.reject(new Error('error-canary')))
  const body = { error: { message: 'error-canary' } }
  const model = scripted([
    fails({ status: 500, body }),
    calls('broken', {}),
    calls('absent', {}),
    fails({ status: 401, body }),
  ])
  await (await start({ model, tools: { broken } })).session.send('go')

  const failed = spans().filter(({ status }) => status.code === SpanStatusCode.ERROR)
  expect(failed.map(({ name, attributes }) => `${name}: ${attributes['error.type']}`)).toEqual([
    'chat m: model_error',
    'execute_tool broken: tool_error',
    'execute_tool absent: tool_error',
    'chat m: auth',
    'invoke_agent default: auth',
  ])
  expect(JSON.stringify(spans().map(({ attributes, status }) => [attributes, status]))).not.toContain(
    'canary',
  )
})

test.for([
  ['threshold', { maxTokens: 5000, countTokens: ({ messages }) => (messages.length > 4 ? 6000 : 10) }],
  ['background', { background: { atTokens: 5000 } }],
])('a %s compaction has a span, with its model call under it', async ([reason, compaction]) => {
  const { session } = await start({
    model: scripted(() => filler(reason === 'background' ? 6000 : 1500)),
    compaction,
  })
  for (const text of ['a', 'b', 'c', 'd']) {
    await session.send(text)
    await session.settled()
  }
  expect(paths()).toContain(`invoke_agent default > compact ${reason} > chat m`)
  expect(paths().filter((path) => path === 'invoke_agent default > chat m')).toHaveLength(4)
  expect(paths().join()).not.toContain('?')
})

test("a subagent's turn nests under the call that runs it", async () => {
  const helper = defineAgent({ model: scripted([calls('query', {}), 'done']), tools: { query } })
  await (
    await start({ model: scripted([calls('helper', { prompt: 'go' }), 'done']), subagents: { helper } })
  ).session.send('go')
  expect(paths()).toContain(
    'invoke_agent default > execute_tool helper > invoke_agent default/helper > execute_tool query > query',
  )
})

test('a turn that a restart cuts in two has a span for each part', async () => {
  const options = {
    model: scripted([calls('deploy', {}), 'done']),
    tools: { deploy: tool(undefined, { approval: true }) },
  }
  const store = tempStore()
  const first = await start(options, { store })
  const { approvals } = await first.session.send('go')
  await first.harness.close()
  await (await start(options, { store })).session.approve(approvals[0].callId)

  const parts = named('invoke_agent default').map(({ attributes }) => attributes)
  expect(parts.map((part) => part['turnwise.status'])).toEqual(['suspended', 'completed'])
  expect(parts[0]['turnwise.turn.id']).toBe(parts[1]['turnwise.turn.id'])
  expect(paths()).toContain('invoke_agent default > execute_tool deploy')
})

test('a cancelled turn ends its spans, and none is an error', async () => {
  const held = gate()
  const { session } = await start({ model: scripted([says('never', { before: held })]) })
  void session.send('go')
  await held.reached
  await session.cancel()
  await expect
    .poll(() => spans().map(({ attributes, status }) => [attributes['turnwise.status'], status.code]))
    .toEqual(Array(2).fill(['cancelled', SpanStatusCode.UNSET]))
})

test('content is an option, and so is no tracing', async () => {
  await (await start({ model: scripted(['done']), telemetry: false })).session.send('go')
  expect(spans()).toEqual([])

  const model = scripted([calls('query', { q: 1 }), 'done'])
  await (await start({ model, tools: { query }, telemetry: { content: true } })).session.send('go')
  const { attributes } = named('chat m')[1]
  expect(JSON.parse(attributes['gen_ai.input.messages'])).toMatchObject([
    { role: 'user', parts: [{ type: 'text', content: 'go' }] },
    { role: 'assistant', parts: [{ type: 'tool_call', name: 'query' }] },
    { role: 'tool', parts: [{ type: 'tool_call_response', response: 'result-canary' }] },
  ])
  expect(JSON.parse(attributes['gen_ai.output.messages'])).toEqual([
    { role: 'assistant', parts: [{ type: 'text', content: 'done' }], finish_reason: 'stop' },
  ])
  expect(named('execute_tool query')[0].attributes).toMatchObject({
    'gen_ai.tool.call.arguments': '{"q":1}',
    'gen_ai.tool.call.result': 'result-canary',
  })
})

test('a span processor that throws does not cost the reply', async () => {
  const { session } = await start({ model: scriptedModel(['Hello.'], { id: 'faulty' }) })
  expect((await session.send('Hi')).text).toBe('Hello.')
})
