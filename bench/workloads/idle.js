import assert from 'node:assert/strict'
import { median } from '../runner/rows.js'

const JOB = new URL('../jobs/idle.js', import.meta.url)
const SESSIONS = 10_000

export const idle = {
  async run(bench) {
    async function useAndLeave() {
      const { seen, ...heaps } = await bench.mock.serve({}, (model) =>
        bench.runScript(JOB, { ...model, sessions: SESSIONS }),
      )
      assert.equal(Object.values(seen.sessions).filter(({ tags }) => tags === 3).length, SESSIONS)
      return heaps
    }
    const { runs } = await bench.interleave(['runs'], useAndLeave)
    const [unloaded, empty] = ['unloaded', 'empty'].map((name) => median(runs.map((run) => run[name])))
    return [
      {
        measure: 'heap MB, and the difference',
        figures: { unloaded, empty },
        ratio: unloaded - empty,
        target: { atMost: 20 },
      },
    ]
  },
}
