import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { runInNewContext } from 'node:vm'
import { build } from 'esbuild'
import { fromSession } from 'turnwise'
import { gate, says, scriptedModel } from 'turnwise/testing'
import { expect, onTestFinished, test } from 'vitest'
import { createActor, createMachine, waitFor } from 'xstate'
import { ticketWorkflow } from '../../examples/workflow/workflow.js'
import { said, start, tempFolder } from '../support/agent.ts'
import { startChild } from '../support/child.ts'

const input = { ticket: 's', question: 'Why?' }
const reviewing = (actor) => waitFor(actor, (state) => state.matches('reviewing'))

test('the example workflow gets a result, and each entry sends a message of its own', async () => {
  const model = scriptedModel(['Long.', 'Short.', 'Shorter.'])
  const { harness } = await start({ model })
  const actor = createActor(ticketWorkflow(harness), { input }).start()
  const drafts = [(await reviewing(actor)).context.draft]
  for (const request of ['Again', 'Again']) {
    actor.send({ type: 'change', request })
    drafts.push((await reviewing(actor)).context.draft)
  }
  expect(drafts).toEqual(['Long.', 'Short.', 'Shorter.'])
})

test('an id in the input joins the message that has it', async () => {
  const { harness, session } = await start({ model: scriptedModel(['Once.']) })
  const result = await session.send('Hi', { id: 'given' })
  const actor = createActor(fromSession(harness), {
    input: { session: 's', message: 'Hi', id: 'given' },
  }).start()
  expect((await waitFor(actor, ({ status }) => status === 'done')).output).toEqual(result)
})

test("leaving the state cancels its own message, and not another's turn", async () => {
  const [others, own] = [gate(), gate()]
  const model = scriptedModel([says('Theirs.', { before: others }), says('', { before: own })])
  const { harness, session, events } = await start({ model })
  const theirs = await session.submit('From elsewhere')
  createActor(ticketWorkflow(harness), { input }).start().send({ type: 'escalate' })
  await expect.poll(() => events.map(({ type }) => type)).toContain('message.withdrawn')
  others.open()
  expect((await theirs.result).text).toBe('Theirs.')

  const running = createActor(ticketWorkflow(harness), { input }).start()
  await own.reached
  running.send({ type: 'escalate' })
  expect((await session.settled()).status).toBe('cancelled')
})

test.each([
  ['stopping the parent does not cancel', (actor) => actor.stop(), 'completed'],
  ["leaving a grandparent's state does", (actor) => actor.send({ type: 'leave' }), 'cancelled'],
])('%s', async (_, end, status) => {
  const held = gate()
  const { harness, session } = await start({ model: scriptedModel([says('Done.', { before: held })]) })
  const states = {
    working: { invoke: { src: ticketWorkflow(harness), input }, on: { leave: 'left' } },
    left: {},
  }
  const actor = createActor(createMachine({ initial: 'working', states })).start()
  await held.reached
  end(actor)
  setTimeout(held.open, 50)
  expect((await session.settled()).status).toBe(status)
})

test('a workflow that is killed during its agent step is restored, and gets the result with the message sent once', async () => {
  const held = gate()
  const model = scriptedModel([says('Half', { during: held }), 'Because.'])
  const server = await model.listen()
  onTestFinished(server.close)
  const folder = tempFolder()
  const run = () =>
    startChild(
      { model: server.spec, store: join(folder, 'db'), file: join(folder, 'workflow.json') },
      new URL('../support/child-workflow.js', import.meta.url),
    )
  const first = run()
  await held.reached
  await first.kill()

  expect(await run().outcome()).toMatchObject({
    draft: 'Because.',
    transcript: [{ role: 'user' }, { role: 'assistant' }],
  })
  expect(model.requests.map(said)).toEqual(Array(2).fill(['user: Draft a reply to: Why?']))
})

test('the machine bundles for a browser, and runs with actors of its own where there is no Node', async () => {
  const contents = `
    import { turnMachine } from 'turnwise/machine'
    import { createActor, fromPromise } from 'xstate'
    const gives = (output) => fromPromise(async () => output)
    const actor = createActor(turnMachine.provide({
      actors: {
        measure: gives({ model: 'm', tokens: 1, limit: 9, window: 10, room: 9, hasPast: false }),
        callModel: gives({ reply: { type: 'reply.ended', model: 'm', text: 'Hello.' }, holds: [] }),
        commit: gives(),
      },
      actions: { log: (_, entries) => logged.push(...entries.map(({ type }) => type)) },
    }))
    actor.start().send({ type: 'message', id: '1', content: 'Hi', mode: 'queue' })`
  const resolveDir = fileURLToPath(new URL('.', import.meta.url))
  const { outputFiles } = await build({
    stdin: { contents, resolveDir },
    bundle: true,
    platform: 'browser',
    write: false,
  })
  const logged = []
  runInNewContext(outputFiles[0].text, { logged, AbortController })
  await expect
    .poll(() => logged)
    .toEqual(['message.received', 'turn.started', 'model.started', 'reply.ended', 'turn.ended'])
})
