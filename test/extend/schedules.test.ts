import { createHarness, defineAgent, runSchedules } from 'turnwise'
import { calls, fails, scriptedModel } from 'turnwise/testing'
import { afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { served, startTurnwise } from '../cli/command.ts'
import { start, tempStore, tool } from '../support/agent.ts'
import { folderWith } from './support.ts'

afterEach(() => vi.useRealTimers())

const SESSION = 'schedule:default:report'
const setClock = (time) =>
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(time), shouldAdvanceTime: true })

async function ticksIn(harness, id = SESSION) {
  const records = await (await harness.read(id)).records({ limit: 1000 })
  return records
    .filter(({ type }) => type === 'message.received')
    .map((record) => record.id.replace('schedule:report:', ''))
}

async function running(schedule, { store = ':memory:', ...options } = {}) {
  const model = scriptedModel(() => 'done')
  const agent = defineAgent({ model, schedules: { report: { prompt: 'Report', ...schedule } }, ...options })
  const harness = await createHarness({ agent, store })
  onTestFinished(() => harness.close())
  const errors = []
  const runner = runSchedules(harness, { onError: ({ message }) => errors.push(message) })
  onTestFinished(runner.stop)
  return { harness, model, runner, errors }
}

/** Starts at a time of day, fires what is due then, and shuts down. Gives every tick in the store. */
async function briefRun(time, schedule, store) {
  setClock(time)
  const { harness, runner } = await running(schedule, { store })
  await runner.stop()
  await (await harness.open(SESSION)).settled()
  const ticks = await ticksIn(harness)
  await harness.close()
  return ticks
}

test('a tick fires at its time in its zone, once across restarts', async () => {
  const [schedule, store] = [{ cron: '0 9 * * *', timezone: 'Asia/Kolkata' }, tempStore()]
  expect(await briefRun('2030-01-01T03:00Z', schedule, store)).toEqual([])
  for (const time of ['03:30:01', '03:30:20', '04:00'])
    expect(await briefRun(`2030-01-01T${time}Z`, schedule, store)).toEqual(['2030-01-01T03:30:00.000Z'])
})

test('a new schedule owes nothing, and after an outage only the latest tick fires, if it is recent', async () => {
  const [schedule, store] = [{ cron: '*/10 8-9 * * *' }, tempStore()]
  expect(await briefRun('2030-01-01T08:05Z', schedule, store)).toEqual([])
  expect(await briefRun('2030-01-03T09:25Z', schedule, store)).toEqual(['2030-01-03T09:20:00.000Z'])
  expect(await briefRun('2030-01-03T15:00Z', schedule, store)).toHaveLength(1)
  expect(await briefRun('2030-01-04T09:25Z', { ...schedule, catchUpMs: 0 }, store)).toHaveLength(1)
})

test.for([
  ['skipped', '2030-03-30T12:00Z', ['2030-03-31T01:01Z', '2030-03-31T01:31Z', '2030-03-31T02:31Z']],
  ['repeated', '2030-10-26T12:00Z', ['2030-10-27T00:31Z', '2030-10-27T01:15Z', '2030-10-27T01:31Z']],
])('a time of day that is %s when the clocks change fires once', async ([, first, times]) => {
  const [schedule, store] = [{ cron: '30 2 * * *', timezone: 'Europe/Berlin' }, tempStore()]
  let ticks = []
  for (const time of [first, ...times]) ticks = await briefRun(time, schedule, store)
  expect(ticks).toHaveLength(1)
})

test('two harnesses on one store run each tick once, and one goes on when the other closes', async () => {
  const [schedule, store] = [{ cron: '* * * * * *', session: 'mine', meta: { user: 'a' } }, tempStore()]
  const first = await running(schedule, { store })
  await expect.poll(() => first.model.requests.length).toBeGreaterThan(0)
  const second = await running(schedule, { store, model: first.model })
  const again = runSchedules(first.harness)
  await expect.poll(() => first.model.requests.length).toBeGreaterThan(2)
  await Promise.all([first.runner.stop(), again.stop()])
  await (await first.harness.open('mine')).settled()
  await first.harness.close()
  const before = first.model.requests.length
  await expect.poll(() => first.model.requests.length).toBeGreaterThan(before)
  await second.runner.stop()
  const session = await second.harness.open('mine')
  await session.settled()

  const ticks = await ticksIn(second.harness, 'mine')
  expect(new Set(ticks).size).toBe(first.model.requests.length)
  expect(session.meta).toEqual({ user: 'a' })
  expect([...first.errors, ...second.errors]).toEqual([])
})

test('ticks do not pile up behind an approval', async () => {
  const model = scriptedModel([calls('deploy', {})])
  const { harness, runner } = await running(
    { cron: '* * * * * *' },
    { model, tools: { deploy: tool(undefined, { approval: true }) } },
  )
  await expect.poll(async () => (await harness.list({ status: 'waiting' })).sessions).toHaveLength(1)
  await runner.stop()
  setClock(Date.now() + 600_000)
  await runSchedules(harness).stop()
  expect(await ticksIn(harness)).toHaveLength(1)
})

test('a failed turn is reported, and the next tick fires', async () => {
  const model = scriptedModel((_request, index) => (index === 0 ? fails({ status: 401 }) : 'done'))
  const { errors } = await running({ cron: '* * * * * *' }, { model })
  await expect.poll(() => model.requests.length).toBeGreaterThan(1)
  expect(errors).toEqual([expect.stringContaining('Schedule report: Its turn failed')])
})

test.for([
  [{ cron: 'daily' }, 'cron'],
  [{ cron: '61 * * * *' }, 'cron'],
  [{ cron: '0 0 30 2 *' }, 'cron: that time never comes'],
  [{ cron: '9:30' }, 'cron: expected a cron expression'],
  [{ timezone: 'Berlin' }, 'timezone: expected a time zone'],
  [{ prompt: ' ' }, 'prompt'],
])('defineAgent refuses %j', ([wrong, message]) => {
  const schedules = { report: { cron: '0 9 * * *', prompt: 'Report', ...wrong } }
  expect(() => defineAgent({ model: scriptedModel([]), schedules })).toThrow(`schedules.report.${message}`)
})

test('turnwise serve runs schedules, and no tick is doubled by kill -9', async () => {
  const cwd = folderWith({
    'agent.ts': "export default { schedules: { report: { cron: '* * * * * *', prompt: 'Report' } } }",
  })
  const { model, flags } = await served(() => 'done')
  const store = tempStore()
  for (const count of [1, 3]) {
    const { child, ended } = startTurnwise(
      ['serve', '--agent', '.', '--port', '0', '--store', store, ...flags],
      { cwd },
    )
    await expect
      .poll(() => model.requests.at(-1)?.messages.filter(({ content }) => content === 'Report').length)
      .toBeGreaterThanOrEqual(count)
    child.kill('SIGKILL')
    await ended
  }
  const ticks = await ticksIn((await start({ model }, { store })).harness)
  expect(ticks.length).toBeGreaterThanOrEqual(3)
  expect(ticks).toEqual([...new Set(ticks)].sort())
})
