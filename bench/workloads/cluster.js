import { againstBaseline, median, medians } from '../runner/rows.js'

const JOB = new URL('../jobs/cluster.js', import.meta.url)
const SCALING = { concurrency: 20, sessions: 160, turns: 1, steps: 8 }

/** With a model that answers at once, and one node that both takes and runs the turns. */
const COSTS = {
  'a step, alone': { sessions: 1, turns: 1, steps: 200 },
  'a step, among 100 sessions': { sessions: 100, turns: 1, steps: 40 },
  'a turn of one step, alone': { sessions: 1, turns: 100, steps: 1 },
  'a turn of one step, among 100 sessions': { sessions: 100, turns: 10, steps: 1 },
}

async function run(bench, server, work, shape) {
  const job = { workers: 0, concurrency: 100, ...work, store: server.newStore() }
  const result = await bench.mock.serve(shape, (mock) => bench.runScript(JOB, { ...job, ...mock }))
  const { warm, ...sessions } = result.seen.sessions
  const made = Object.values(sessions).reduce((sum, { arrivals }) => sum + arrivals.length, 0)
  const steps = work.sessions * work.turns * work.steps
  if (made !== steps) throw new Error(`The cluster made ${made} model calls for ${steps} steps.`)
  return { ...result, steps }
}

const parts = {
  async scaling(bench, server) {
    const results = await bench.interleave(['4 workers', '1 worker', '2 workers'], (name) =>
      run(bench, server, { ...SCALING, workers: Number.parseInt(name, 10) }, { replyMs: 500 }),
    )
    const rates = medians(results, ({ steps, wallMs }) => (1000 * steps) / wallMs)
    return [againstBaseline('steps a second', rates, { atLeast: 3.5 })]
  },

  async costs(bench, server) {
    const results = await bench.interleave(Object.keys(COSTS), (name) => run(bench, server, COSTS[name], {}))
    return Object.entries(results).map(([measure, runs]) => {
      const each = (name) => median(runs.map((result) => result[name] / result.steps))
      const figures = {
        statements: each('statements'),
        'KB sent': each('bytes') / 1000,
        'KB of WAL': each('wal') / 1000,
        'KB stored': each('stored') / 1000,
        'database CPU ms': each('databaseMs'),
        'node CPU ms': each('cpuMs'),
        'wall ms': each('wallMs'),
      }
      return { measure, figures }
    })
  },
}

export const cluster = {
  async run(bench, part) {
    if (part && !Object.hasOwn(parts, part))
      throw new Error(`Its parts are ${Object.keys(parts).join(' and ')}.`)
    const { startPostgres } = await import('../../test/support/postgres.ts')
    const server = await startPostgres()
    try {
      const rows = []
      for (const name of part ? [part] : Object.keys(parts)) rows.push(...(await parts[name](bench, server)))
      return rows
    } finally {
      await server.remove()
    }
  },
}
