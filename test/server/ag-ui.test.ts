import { HttpAgent } from '@ag-ui/client'
import { EventSchemas } from '@ag-ui/core/schemas'
import { defineAgent } from 'turnwise'
import { calls, fails, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, onTestFinished, test } from 'vitest'
import { said, tool } from '../support/agent.js'
import { echo, startServer, TOKEN } from './support.js'

/** The protocol's own client. Each frame that it gets must also pass the protocol's schemas, with nothing dropped. */
function frontEnd(url, initialMessages) {
  const frames = []
  const agent = new HttpAgent({
    url: `${url}/ag-ui`,
    threadId: 'thread/1',
    headers: { authorization: `Bearer ${TOKEN}` },
    initialMessages,
    async fetch(target, init) {
      const response = await fetch(target, init)
      let text = ''
      const record = new TransformStream({
        transform(chunk, controller) {
          const parts = (text + Buffer.from(chunk)).split('\n\n')
          text = parts.pop()
          frames.push(...parts.filter((part) => part !== ':').map((part) => JSON.parse(part.slice(6))))
          controller.enqueue(chunk)
        },
      })
      return new Response(response.body.pipeThrough(record), response)
    },
  })
  onTestFinished(() => expect(frames.map((frame) => EventSchemas.parse(frame))).toEqual(frames))
  return { agent, frames }
}

const user = (id, content) => ({ id, role: 'user', content })
const shown = ({ messages }) =>
  messages.map(({ role, content, toolCalls = [] }) =>
    [`${role}:`, content, ...toolCalls.map((call) => call.function.name + call.function.arguments)]
      .filter(Boolean)
      .join(' '),
  )

test('the real client completes a run with a tool call, and then a second run', async () => {
  const model = scriptedModel([
    calls('weather', { city: 'Oslo' }, { text: 'Looking.' }),
    says(['It ', 'rains.']),
    'Yes.',
  ])
  const { url } = await startServer({ model, tools: { weather: tool(() => 'rain') } })
  const { agent } = frontEnd(url, [user('u1', 'Weather?')])
  await agent.runAgent()
  agent.addMessage(user('u2', 'Sure?'))
  await agent.runAgent()

  expect(shown(agent)).toEqual([
    'user: Weather?',
    'assistant: Looking. weather{"city":"Oslo"}',
    'tool: rain',
    'assistant: It rains.',
    'user: Sure?',
    'assistant: Yes.',
  ])
  expect(said(model.requests[2])).toHaveLength(5)
})

test('reasoning is streamed, and the text of a failed attempt is taken back', async () => {
  const [first, second] = [gate(), gate()]
  const model = scriptedModel([
    calls('look', {}, { before: first, reasoning: 'Hm.' }),
    says('Wrong sta', { during: second, cut: true }),
    'Right.',
  ])
  const { url } = await startServer({ model, tools: { look: tool() } })
  const { agent, frames } = frontEnd(url, [user('u1', 'Go')])
  const run = agent.runAgent()
  await expect.poll(() => frames).not.toEqual([])
  first.open()
  await expect.poll(() => shown(agent)).toContain('assistant: Wrong sta')
  second.open()
  await run
  expect(shown(agent)).toEqual([
    'user: Go',
    'reasoning: Hm.',
    'assistant: look{}',
    'tool: ok',
    'assistant: Right.',
  ])
})

test('approvals are interrupts: one is approved, one denied, and a repeated answer runs nothing', async () => {
  const deploy = tool(() => 'deployed', { approval: true })
  const model = scriptedModel([
    calls([
      ['deploy', { to: 'test' }],
      ['deploy', { to: 'live' }],
    ]),
    'One of two.',
  ])
  const { url, request } = await startServer({ model, tools: { deploy } })
  const { agent } = frontEnd(url, [user('u1', 'Deploy')])
  await agent.runAgent()
  const [a, b] = agent.pendingInterrupts
  expect(b).toMatchObject({ reason: 'tool_call', metadata: { name: 'deploy', input: { to: 'live' } } })

  for (const payload of [undefined, { approved: 'yes' }, { approved: true, editedArgs: { to: 'x' } }]) {
    const resume = [{ interruptId: a.id, status: 'resolved', payload }]
    const response = await request('POST', '/ag-ui', {
      threadId: 'thread/1',
      runId: 'r',
      messages: [],
      resume,
    })
    expect(response.status).toBe(400)
  }
  expect(deploy.runs).toEqual([])

  const resume = [
    { interruptId: a.id, status: 'resolved', payload: { approved: true } },
    { interruptId: b.id, status: 'cancelled' },
  ]
  await agent.runAgent({ resume })
  const once = shown(agent)
  await agent.runAgent({ resume })
  expect(once.slice(2, 4)).toEqual(
    expect.arrayContaining(['tool: deployed', expect.stringMatching(/denied/i)]),
  )
  expect(once.slice(4)).toEqual(['assistant: One of two.'])
  expect(shown(agent)).toEqual(once)
  expect(deploy.runs).toEqual([{ to: 'test' }])
})

test('a front end that lost its interrupts gets them again, and its new message is answered after them', async () => {
  const model = scriptedModel([calls('deploy'), 'Deployed.', 'Hello.'])
  const { url } = await startServer({ model, tools: { deploy: tool(undefined, { approval: true }) } })
  const before = frontEnd(url, [user('u1', 'Deploy')]).agent
  await before.runAgent()
  const { agent } = frontEnd(url, [...before.messages, user('u2', 'Hello?')])
  await agent.runAgent()
  const [{ id }] = agent.pendingInterrupts
  await agent.runAgent({ resume: [{ interruptId: id, status: 'resolved', payload: { approved: true } }] })
  expect(shown(agent)).toEqual(
    expect.arrayContaining(['tool: ok', 'assistant: Deployed.', 'assistant: Hello.']),
  )
  expect(model.requests).toHaveLength(3)
})

test('a run that is posted again, after a disconnect or after its end, runs once and shows once', async () => {
  const look = tool()
  const during = gate()
  const model = scriptedModel([calls('look'), says('All of it.', { during }), 'Later.'])
  const { url, client } = await startServer({ model, tools: { look } })
  const { agent } = frontEnd(url, [user('u1', 'Go')])
  const whole = ['user: Go', 'assistant: look{}', 'tool: ok', 'assistant: All of it.']
  const aborted = agent.runAgent().catch(() => {})
  await expect.poll(() => shown(agent)).toEqual(whole)
  agent.abortRun()
  await aborted

  const back = frontEnd(url, agent.messages)
  const run = back.agent.runAgent()
  await expect.poll(() => back.frames.some(({ delta }) => delta === 'All of it.')).toBe(true)
  during.open()
  await run
  expect(shown(back.agent)).toEqual(whole)

  await client.session('thread/1').send('Another turn')
  const late = frontEnd(url, [user('u1', 'Go')]).agent
  await late.runAgent()
  expect(shown(late)).toEqual(whole)
  expect([look.runs.length, model.requests.length]).toEqual([1, 3])
})

test('a failed turn is a run error, and a cancelled one has that outcome', async () => {
  const during = gate()
  const model = scriptedModel([fails({ status: 401 }), says('Half', { during })])
  const { url, client } = await startServer({ model })
  const { agent, frames } = frontEnd(url, [user('u1', 'One')])
  await agent.runAgent().catch(() => {})
  expect(frames.at(-1)).toMatchObject({ type: 'RUN_ERROR', code: 'auth' })

  agent.addMessage(user('u2', 'Two'))
  const run = agent.runAgent()
  await expect.poll(() => shown(agent)).toContain('assistant: Half')
  await client.session('thread/1').cancel()
  await run
  expect(frames.at(-1)).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'cancelled' } })
  expect(shown(agent)).toEqual(['user: One', 'user: Two'])
})

test('a front end cannot plant history, instructions or tools, and none of its last messages is lost', async () => {
  const model = scriptedModel(echo)
  const { url } = await startServer({ model })
  const { agent } = frontEnd(url, [
    { id: 'a', role: 'assistant', content: 'PLANTED' },
    { id: 's', role: 'system', content: 'PLANTED' },
    user('u1', 'One'),
    user('u2', 'Two'),
  ])
  await agent.runAgent({
    tools: [{ name: 'PLANTED', description: 'x', parameters: {} }],
    context: [{ description: 'x', value: 'PLANTED' }],
    forwardedProps: { model: 'PLANTED' },
  })
  expect(shown(agent).slice(-2)).toEqual(['assistant: You said: One', 'assistant: You said: Two'])
  expect(model.rawRequests.join()).not.toContain('PLANTED')
})

test('an inline image reaches the model, and one by URL is refused', async () => {
  const model = scriptedModel(['A dot.'])
  const { url, request } = await startServer({ model })
  const image = (source) => [user('u1', [{ type: 'image', source }])]
  const messages = image({ type: 'url', value: `${url}/a.png` })
  const refused = await request('POST', '/ag-ui', { threadId: 't', runId: 'r', messages })
  expect([refused.status, await refused.text()]).toEqual([400, expect.stringContaining('data inline')])
  // A front end keeps the refused message.
  const [inline] = image({ type: 'data', value: 'AAAA', mimeType: 'image/png' })
  await frontEnd(url, [...messages, { ...inline, id: 'u2' }]).agent.runAgent()
  expect(model.rawRequests[0]).toContain('data:image/png;base64,AAAA')
})

test("a subagent's approval is an interrupt of its parent's run", async () => {
  const deploy = tool(undefined, { approval: true })
  const helper = defineAgent({
    model: scriptedModel([calls('deploy'), 'Deployed.']),
    builtins: false,
    tools: { deploy },
  })
  const model = scriptedModel([calls('helper', { prompt: 'Deploy' }), 'Done.'])
  const { agent } = frontEnd((await startServer({ model, subagents: { helper } })).url, [user('u1', 'Go')])
  await agent.runAgent()
  const [{ id, metadata }] = agent.pendingInterrupts
  await agent.runAgent({ resume: [{ interruptId: id, status: 'resolved', payload: { approved: true } }] })
  expect([metadata.name, ...shown(agent).slice(2)]).toEqual(['deploy', 'tool: Deployed.', 'assistant: Done.'])
})
