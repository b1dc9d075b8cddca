import { runSchedules } from 'turnwise'
import { scriptedModel } from 'turnwise/testing'
import { expect, onTestFinished, test } from 'vitest'
import { describeOnPostgres } from '../support/postgres.js'
import { startNode } from './nodes.js'

describeOnPostgres(
  'schedules in a cluster',
  (postgres) => {
    test('every node runs them, each tick runs once, and none pile up while there is no worker', async () => {
      const store = postgres.newStore()
      const model = scriptedModel(() => 'done')
      const agent = { model, schedules: { tick: { cron: '* * * * * *', prompt: 'Tick', session: 's' } } }
      const errors = []
      const fronts = [
        await startNode(store, agent, { concurrency: 0 }),
        await startNode(store, agent, { concurrency: 0 }),
      ]
      const runners = fronts.map((node) => runSchedules(node, { onError: (error) => errors.push(error) }))
      const stop = () => Promise.all(runners.map((runner) => runner.stop())).then(() => {})
      onTestFinished(stop)
      // Ticks have to pass for there to be any to pile up.
      await new Promise((resolve) => setTimeout(resolve, 4500))

      const workerStart = Date.now()
      await startNode(store, agent)
      await expect.poll(() => model.requests.length).toBeGreaterThanOrEqual(4)
      await stop()
      const session = await fronts[0].open('s')
      await session.settled()

      const received = (await session.records({ limit: 1000 })).filter(
        ({ type }) => type === 'message.received',
      )
      const ticks = received.map(({ id }) => Date.parse(id.replace('schedule:tick:', '')))
      expect(new Set(ticks).size).toBe(model.requests.length)
      expect(ticks.filter((tick) => tick < workerStart).length).toBeLessThanOrEqual(fronts.length)
      expect(errors).toEqual([])
    })
  },
  { cluster: true },
)
