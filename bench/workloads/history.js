import assert from 'node:assert/strict'
import { againstBaseline, medians } from '../runner/rows.js'

const RECORDS = { '100,000 records': 100_000, '1,000 records': 1000 }

export const history = {
  async run(bench) {
    const runJob = (label, job) =>
      bench.mock.serve({ compacts: true }, (model) =>
        bench.runScript(new URL(`../jobs/history-${label}.js`, import.meta.url), { ...model, ...job, label }),
      )
    const stores = {}
    for (const [name, records] of Object.entries(RECORDS)) {
      const folder = bench.folder()
      stores[name] = { folder, ...(await runJob('fill', { folder, records })) }
      assert(stores[name].seen.summaries > 0, 'The session was never compacted.')
    }
    const open = async (name) => {
      const run = await runJob('open', { folder: stores[name].folder })
      assert(run.seen.sessions.s0.tags > 1, 'The stored messages were not sent.')
      return run
    }
    // Each takes a few milliseconds, so it gets more runs.
    const results = await bench.interleave(Object.keys(RECORDS), open, 3 * bench.repeats)
    const [{ storeBytes, messageBytes }] = Object.values(stores)
    return [
      againstBaseline(
        'ms to open and send',
        medians(results, (run) => run.wallMs),
        { atMost: 1.5 },
      ),
      againstBaseline('MB', { store: storeBytes / 2 ** 20, messages: messageBytes / 2 ** 20 }, { atMost: 2 }),
    ]
  },
}
