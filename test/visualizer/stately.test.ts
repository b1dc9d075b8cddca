import { createInspector, createWebSocketReceiver } from '@statelyai/inspect'
import { turnMachine } from 'turnwise'
import { createClient } from 'turnwise/client'
import { calls, fails, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { filler, start, tool } from '../support/agent.js'
import { openPage } from '../support/browser.js'
import { startScripted } from './dev.js'

const SCRIPT = [
  fails({ status: 500, body: { error: { message: 'SECRET failure' } }, headers: { 'retry-after-ms': '1' } }),
  calls('deploy', { input: 'SECRET input' }, { text: 'SECRET text', reasoning: 'SECRET thought' }),
  calls('look', { echo: 'SECRET result' }),
  `SECRET answer ${filler(7000)}`,
]
const summaries = () => 'SECRET summary'

async function talk(session) {
  const { approvals } = await session.send('SECRET request')
  await session.deny(approvals[0].callId, 'SECRET reason')
}

const statesIn = (events) =>
  events.flatMap(({ type, snapshot }) => (type === '@xstate.snapshot' && snapshot.value?.turn) || [])
const hasEnded = (events) => () =>
  statesIn(events).includes('finishing') && statesIn(events).at(-1) === 'idle'
const definitionIn = (events) => JSON.parse(events.find(({ type }) => type === '@xstate.actor').definition)

function receive(server) {
  const events = []
  createWebSocketReceiver({ server }).subscribe((event) => events.push(event))
  return events
}

test.each([false, true])(
  "Stately's inspector, with its defaults, reads text only if inspectContent is set: %s",
  async (inspectContent) => {
    const events = []
    const { inspect } = createInspector({ send: (event) => events.push(JSON.parse(JSON.stringify(event))) })
    const tools = { look: tool(({ echo }) => echo), deploy: tool(undefined, { approval: true }) }
    const agent = {
      model: scriptedModel(SCRIPT, { summaries }),
      instructions: 'SECRET prompt',
      tools,
      compaction: { maxTokens: 6000 },
    }
    await talk((await start(agent, { inspect, inspectContent })).session)
    await expect.poll(hasEnded(events)).toBe(true)
    expect(statesIn(events)).toEqual(expect.arrayContaining(['retrying', 'awaitingApproval', 'compacting']))
    expect(JSON.stringify(events).includes('SECRET')).toBe(inspectContent)
  },
)

test("an invoked actor's outcome cannot be read back through an inspection event", async () => {
  const inspected = []
  const { session } = await start(
    { model: scriptedModel(['SECRET answer']) },
    { inspect: (event) => inspected.push(event) },
  )
  await session.send('Hello')
  const actors = inspected.flatMap(({ actorRef, sourceRef }) => [actorRef, sourceRef ?? actorRef])
  expect(actors.map(({ id }) => id)).toContain('callModel')
  expect(JSON.stringify([inspected, actors.map((actor) => actor.getSnapshot())])).not.toContain('SECRET')
})

test.each([
  ['--stately', false],
  ['--stately-content', true],
])("with %s, Stately's own receiver gets the definition and the transitions", async (flag, hasText) => {
  const { addresses, origin, token } = await startScripted(['Hello', ...SCRIPT], { summaries }, [flag])
  const session = createClient({ url: origin, token }).session('s')
  await session.send('Hi')
  const events = receive(addresses.Receiver)
  await expect.poll(() => statesIn(events).at(-1)).toBe('idle')
  events.splice(1)
  await talk(session)
  await expect.poll(hasEnded(events)).toBe(true)
  expect(definitionIn(events)).toMatchObject(JSON.parse(JSON.stringify(turnMachine.config)))
  expect(statesIn(events).join()).toMatch(
    /preparing,callingModel,retrying,callingModel,awaitingApproval.*dispatchingTools.*finishing/,
  )
  expect(events.map(({ event }) => event?.type)).toContain('answer')
  expect(JSON.stringify(events).includes('SECRET')).toBe(hasText)
})

test('the bridge page hands the events to a stand-in for the hosted inspector, and not the token', async ({
  skip,
}) => {
  const { page } = await openPage(skip)
  const { addresses, origin, token } = await startScripted(['Hello'], {}, ['--stately'])
  const script = `events = []; onmessage = ({ data }) => events.push(data); parent.postMessage({ type: '@statelyai.connected' }, '*')`
  await page.route('https://stately.ai/**', (route) =>
    route.fulfill({ contentType: 'text/html', body: `<script>${script}</script>` }),
  )
  await createClient({ url: origin, token }).session('s').send('Hi')
  await page.goto(addresses.Stately)
  const seen = () => page.frames()[1].evaluate('({ events, referrer: document.referrer })')
  await expect.poll(async () => statesIn((await seen()).events)).toContain('idle')
  expect(definitionIn((await seen()).events).id).toBe('turnwise')
  expect(JSON.stringify(await seen())).not.toContain(token)
})
