// Each trial throws at a broken promise, and otherwise gives its figures.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { calls, says } from 'turnwise/testing'
import { audit, tally } from './audit.js'
import { damageSnapshots } from './damage.js'
import { mixedReplies, startModel } from './model.js'
import { seeded } from './random.js'
import { startWorker } from './worker.js'

/** Gives `work` a model and a way to run the mixed workload. Then each session must answer again, and all is audited. */
async function mixedTrial({ seed, folder }, failureRate, work) {
  const random = seeded(seed, 'model')
  const model = await startModel(random, mixedReplies(random), { summaryMs: 60 })
  let life = 0
  const start = (rounds) => startWorker('mixed', model, { seed, folder, rounds, life: `w${++life}` })
  try {
    model.failureRate = failureRate
    const figures = await work(model, start)
    model.failureRate = 0
    await start(1).ended
    return { ...figures, ...(await audit(folder, model)) }
  } finally {
    await model.close()
  }
}

/** Most kills follow some work, counted in requests so that a slow machine does as much. The rest hit the start. */
async function killAtRandom({ child, ended }, model, random) {
  async function moment() {
    await once(child.stdout, 'data')
    if (random.chance(0.15)) return sleep(random.below(100))
    for (let left = 1 + random.below(30); left > 0; left--) await once(model, 'request')
    await sleep(random.below(20))
  }
  await Promise.race([moment(), ended])
  assert(child.kill('SIGKILL'), 'The worker ended before it was killed.')
  await ended
}

const kills = (trial) =>
  mixedTrial(trial, 0.1, async (model, start) => {
    const random = seeded(trial.seed, 'kills')
    for (let kill = 1; kill <= trial.size; kill++) {
      await killAtRandom(start(), model, random)
      assert.deepEqual(model.invalid(), [], `The model got invalid requests by kill ${kill}.`)
      // The next kill would free a session that is stuck, and so hide it.
      if (kill % 20 === 0) await start(0).ended
    }
    return { kills: trial.size }
  })

const snapshots = (trial) =>
  mixedTrial(trial, 0.1, async (model, start) => {
    const random = seeded(trial.seed, 'damage')
    let damaged = 0
    await start(2).ended
    for (let kill = 1; kill <= trial.size; kill++) {
      await killAtRandom(start(), model, random)
      damaged += damageSnapshots(trial.folder, random)
    }
    return { kills: trial.size, damaged }
  })

async function flaky(trial) {
  const figures = await mixedTrial(trial, 1 / 3, async (model, start) => {
    await start(trial.size).ended
    const { requests, failures } = model
    // Retries hide nearly all of those, so an outage shows what a failed turn says.
    model.failureRate = 1
    await start(1).ended
    return { failedShare: Number((failures / requests).toFixed(2)) }
  })
  assert(figures.turns.model_error || figures.turns.rate_limit, 'No turn failed during the outage.')
  return figures
}

const disk = ({ seed, folder, size }) =>
  mixedTrial({ seed, folder }, 0, async (model) => {
    const disk = join(folder, 'disk')
    mkdirSync(disk)
    const wrapper = [
      'bwrap',
      '--die-with-parent',
      '--dev-bind',
      '/',
      '/',
      '--size',
      `${64 * 2 ** 20}`,
      '--tmpfs',
      disk,
    ]
    const errors = await startWorker('full-disk', model, { seed, folder, disk, fills: size }, { wrapper })
      .ended
    return { fills: size, storeErrors: tally(errors) }
  })

async function long({ seed, folder, size, checksTime }) {
  const random = seeded(seed, 'long')
  let n = 0
  const reply = () => (random.chance(1 / 25) ? says('Done.') : calls('work', { n: ++n }, { text: 'Next.' }))
  const model = await startModel(random, reply, { contextWindow: 32_000 })
  const tenths = await startWorker('long', model, { folder, steps: size }).ended.finally(model.close)
  assert.deepEqual(model.invalid(), [], 'The model got invalid requests.')

  // The first tenth includes the start, and the compiler's warm-up.
  const [early, last] = [tenths[1], tenths[9]]
  const flat = (name, most) =>
    assert(last[name] <= most, `${name} grew: ${tenths.map((tenth) => tenth[name])}`)
  assert(last.compactions >= size / 100, `There were only ${last.compactions} compactions.`)
  flat('heapMb', early.heapMb + 4)
  flat('rssMb', early.rssMb + 100)
  flat('files', early.files + 2)
  flat('handles', early.handles + 2)
  if (checksTime) flat('cpuMs', early.cpuMs * 1.5)
  return { tenths }
}

/** Sizes are steps, kills, times that the disk fills, kills, and rounds of talk in each session. */
export const trials = {
  long: { run: long, full: 100_000, brief: 2000 },
  kills: { run: kills, full: 1000, brief: 12 },
  disk: { run: disk, full: 20, brief: 2 },
  snapshots: { run: snapshots, full: 100, brief: 6 },
  flaky: { run: flaky, full: 100, brief: 4 },
}
