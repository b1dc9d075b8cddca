import { againstBaseline, medians } from '../runner/rows.js'
import { runSubject } from '../subjects/run-subject.js'
import { MANY, stepsPerSecond } from './beside-peers.js'

/** `step` and `many` on a PostgreSQL server of the run's own, beside SQLite. */
export async function postgres(bench) {
  const { startPostgres } = await import('../../test/support/postgres.ts')
  const server = await startPostgres().catch(({ message }) =>
    console.error(`Skipping postgres. No server started; is initdb on PATH? ${message}`),
  )
  if (!server) return []
  const compare = async (measure, work, read) => {
    const results = await bench.interleave(['postgres', 'sqlite'], (label) =>
      runSubject(bench, 'turnwise', {
        ...work,
        label,
        store: label === 'postgres' ? server.newStore() : undefined,
      }),
    )
    return againstBaseline(measure, medians(results, read))
  }
  try {
    return [
      await compare('wall ms a step', { steps: 200 }, ({ wallMs }) => wallMs / 200),
      await compare('steps a second', MANY, stepsPerSecond),
    ]
  } finally {
    await server.remove()
  }
}
