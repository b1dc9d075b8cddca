import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { tempFolder } from '../support/agent.ts'
import { audit } from './audit.js'
import { note, noted } from './ledger.js'
import { trials } from './trials.js'

const SLOW = { timeout: 300_000 }
const brief = (name, folder = tempFolder()) => trials[name].run({ seed: 1, folder, size: trials[name].brief })

const canMount = spawnSync('bwrap', '--dev-bind / / --size 4096 --tmpfs /tmp true'.split(' ')).status === 0
if (!canMount && process.env.REQUIRE_PROGRAMS)
  throw new Error('bubblewrap does not run here, and CI needs it.')
if (!canMount) process.stderr.write('Skipped the full disk: bubblewrap 0.7 or later does not run here.\n')

test('memory and handles stay flat through a long session with compaction', SLOW, async () => {
  const { tenths } = await brief('long')
  expect(tenths.at(-1).steps).toBeGreaterThanOrEqual(trials.long.brief)
})

test('kills lose no input, run no tool twice and leave no session stuck', SLOW, async () => {
  const figures = await brief('kills')
  expect(figures.resumedTurns).toBeGreaterThan(0)
  expect(figures.unknownOutcomes).toBeGreaterThan(0)
})

test.runIf(canMount)(
  'a full disk gives a clear error, and work goes on once there is room',
  SLOW,
  async () => {
    const { storeErrors } = await brief('disk')
    expect(Object.keys(storeErrors)).toContainEqual(expect.stringContaining('disk is full'))
  },
)

test('damaged snapshots and checkpoints are rebuilt from the log', SLOW, async () => {
  expect((await brief('snapshots')).damaged).toBeGreaterThan(0)
})

test('a model that fails a third of its calls is outlasted', SLOW, async () => {
  expect((await brief('flaky')).modelFailures).toBeGreaterThan(0)
})

test('the audit notices an invalid request, a lost message and a call that ran twice', SLOW, async () => {
  const folder = tempFolder()
  await trials.flaky.run({ seed: 1, folder, size: 2 })
  const read = new Set(noted(folder, 'sent').map(({ id }) => id))
  const model = {
    spec: { id: 'none', baseURL: 'http://127.0.0.1/', contextWindow: 8000 },
    read,
    invalid: () => [],
  }
  await expect(audit(folder, { ...model, invalid: () => ['no result'] })).rejects.toThrow('invalid requests')
  await expect(audit(folder, { ...model, read: new Set() })).rejects.toThrow('never got')

  note(
    folder,
    'runs',
    noted(folder, 'runs').find(({ tool }) => tool === 'never'),
  )
  await expect(audit(folder, model)).rejects.toThrow('ran 2 times')
  note(folder, 'acknowledged', { id: 'gone' })
  await expect(audit(folder, model)).rejects.toThrow('"gone" is in the transcript 0 times')
})
