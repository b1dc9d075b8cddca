import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, fails, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, onTestFinished, test } from 'vitest'
import { filler, said, tempFolder } from '../support/agent.ts'
import { startChild } from '../support/child.ts'

async function setUp(script, options) {
  const model = scriptedModel(script, options)
  const server = await model.listen()
  onTestFinished(async () => {
    await server.close()
    expect(model.rejections).toEqual([])
  })
  const folder = tempFolder()
  const app = { model: server.spec, store: join(folder, 'sessions.db'), effects: join(folder, 'effects') }
  const effects = () => (existsSync(app.effects) ? readFileSync(app.effects, 'utf8').trim().split('\n') : [])
  return { model, app, effects }
}

test('killed during a model stream, it makes the same call again and loses no queued message', async () => {
  const held = gate()
  const { model, app } = await setUp([says('Half', { during: held }), 'First.', 'Second.'])
  const first = startChild({ ...app, message: ['one', 'two'] })
  await first.printed({ type: 'text.delta' })
  await first.printed({ type: 'acknowledged', text: 'two' })
  await first.kill()

  expect(await startChild(app).outcome()).toMatchObject({ status: 'completed', text: 'Second.' })
  expect(model.rawRequests[1]).toBe(model.rawRequests[0])
  expect(said(model.requests[2])).toEqual(['user: one', 'assistant: First.', 'user: two'])
})

test('killed after a tool has acted, it does not run it again, and says that the outcome is unknown', async () => {
  const { model, app, effects } = await setUp([calls('act', { name: 'pay' }), 'Done.'])
  const first = startChild({ ...app, message: 'Go', hang: ['pay'] })
  await expect.poll(effects).toEqual(['pay'])
  await first.kill()

  expect(await startChild(app).outcome()).toMatchObject({ status: 'completed' })
  expect(effects()).toEqual(['pay'])
  expect(said(model.requests[1]).at(-1)).toMatch(/^tool: .*outcome is unknown/)
})

test('killed between parallel tools, it keeps the result that it has, and runs only the safe call again', async () => {
  const reply = calls([
    ['act', { name: 'done' }],
    ['act', { name: 'stuck' }],
    ['look', { name: 'read' }],
  ])
  const { model, app, effects } = await setUp([reply, 'Done.'])
  const first = startChild({ ...app, message: 'Go', hang: ['stuck', 'read'] })
  await first.printed({ type: 'tool.ended', content: 'did done' })
  await first.kill()

  expect(await startChild(app).outcome()).toMatchObject({ status: 'completed' })
  expect(effects()).toEqual(['done', 'stuck', 'read', 'read'])
  expect(said(model.requests[1]).slice(2)).toEqual([
    'tool: did done',
    expect.stringContaining('unknown'),
    'tool: did read',
  ])
})

test('killed while it cancels, it gives each call one result, and does not say that a started one never ran', async () => {
  const reply = calls([
    ['look', { name: 'read' }],
    ['act', { name: 'pay' }],
    ['look', { name: 'list' }],
  ])
  const { model, app, effects } = await setUp([reply, 'Fine.'])
  const first = startChild({ ...app, message: 'Go', hang: ['read', 'pay', 'list'], cancelAt: 'list' })
  await first.printed({ type: 'turn.cancelling' })
  await first.kill()

  expect(await startChild({ ...app, message: 'Next' }).outcome()).toMatchObject({ text: 'Fine.' })
  expect(effects()).toEqual(['read', 'pay', 'list'])
  expect(said(model.requests[1])[3]).toMatch(/^tool: .*outcome is unknown/)
})

test('killed during a compaction, it compacts again and goes on', async () => {
  const held = gate()
  const { model, app } = await setUp(['First.', 'Second.'], {
    summaries: [says('Lost', { during: held }), 'They said hello.'],
  })
  const options = { ...app, compaction: { maxTokens: 1000 } }
  const first = startChild({ ...options, message: [filler(700), `Now this. ${filler(400)}`] })
  await held.reached
  await first.kill()

  expect(await startChild(options).outcome()).toMatchObject({ text: 'Second.' })
  expect(said(model.turnRequests[1])).toEqual([
    expect.stringContaining('They said hello.'),
    expect.stringContaining('Now this.'),
  ])
})

test('killed while it waits to retry, it keeps the deadline, which fires once', async () => {
  const times = []
  const script = [fails({ status: 429, headers: { 'retry-after': '2' } }), 'Done.']
  const { app } = await setUp((_, index) => times.push(Date.now()) && script[index])
  const first = startChild({ ...app, message: 'Go' })
  await first.printed({ type: 'reply.discarded' })
  await first.kill()

  const second = startChild(app)
  expect(await second.outcome()).toMatchObject({ text: 'Done.' })
  expect(times).toHaveLength(2)
  expect(times[1]).toBeGreaterThanOrEqual(times[0] + 2000)
  expect(second.lines.filter(({ type }) => type === 'reply.discarded')).toEqual([])
})

test('a turn that is resumed five times with no progress fails, and the session takes the next message', async () => {
  const { model, app } = await setUp((request) =>
    said(request).at(-1) === 'user: Again' ? 'Fine.' : says('', { before: gate() }),
  )
  for (let run = 0; run <= 5; run++) {
    const child = startChild({ ...app, message: run === 0 ? 'Go' : undefined })
    await expect.poll(() => model.requests).toHaveLength(run + 1)
    await child.kill()
  }
  expect(await startChild(app).outcome()).toMatchObject({ status: 'failed', error: { code: 'crash_loop' } })
  expect(await startChild({ ...app, message: 'Again' }).outcome()).toMatchObject({ text: 'Fine.' })
})

test('a second process is refused a live session, and works on another in the same store', async () => {
  const held = gate()
  const { app } = await setUp([says('Mine.', { before: held }), 'Other.'])
  const owner = startChild({ ...app, message: 'Go' })
  await held.reached

  expect(await startChild({ ...app, message: 'Me too' }).outcome()).toEqual({
    type: 'error',
    code: 'session_busy',
  })
  expect(await startChild({ ...app, id: 'other', message: 'Go' }).outcome()).toMatchObject({ text: 'Other.' })
  held.open()
  expect(await owner.outcome()).toMatchObject({ text: 'Mine.' })
})

test('several processes may make one store at once', async () => {
  const { app } = await setUp(() => 'Done.')
  const outcomes = await Promise.all(
    ['a', 'b', 'c', 'd'].map((id) => startChild({ ...app, id, message: 'Go' }).outcome()),
  )
  expect(outcomes.map(({ text }) => text)).toEqual(Array(4).fill('Done.'))
})
