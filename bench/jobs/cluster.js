// Sends turns to a cluster, and measures what they take: time, and work of the database.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import pg from 'pg'
import { createCluster } from 'turnwise/cluster'
import { tag } from '../mock/tags.js'
import { startMeter } from '../runner/clock.js'
import { finish, job } from '../runner/job.js'
import { benchAgent, complete } from '../subjects/agent.js'

const { store, workers, concurrency, sessions, turns, steps } = job

const probe = new pg.Client(store)
await probe.connect()
const ask = probe.query.bind(probe)

// Only this process is counted, so these are whole only where it is the one worker.
let statements = 0
const { query } = pg.Client.prototype
const sockets = new Set()
pg.Client.prototype.query = function (...args) {
  statements++
  sockets.add(this.connection.stream)
  return query.apply(this, args)
}

/** CPU time is from Linux's /proc: that of the server's processes, and of those that have ended, in ticks of 10 ms. */
const USED = `SELECT (pg_current_wal_insert_lsn() - '0/0')::float8 AS wal,
  (SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
    WHERE relkind = 'r' AND relnamespace = $1::regnamespace) AS stored,
  (SELECT 10 * sum(stat[14]::float8 + stat[15]::float8 + stat[16]::float8 + stat[17]::float8)
    FROM (SELECT pid::text FROM pg_stat_activity UNION SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)) pids,
      string_to_array(pg_read_file('/proc/' || pid || '/stat', 0, 999, true), ' ') stat) AS "databaseMs"`

async function used() {
  const { rows } = await ask(USED, [new URL(store).searchParams.get('schema')])
  const bytes = [...sockets].reduce((sum, socket) => sum + socket.bytesWritten, 0)
  return { ...rows[0], statements, bytes }
}

const children = Array.from({ length: workers }, () =>
  fork(new URL('cluster-node.js', import.meta.url), [JSON.stringify(job)]),
)
await Promise.all(children.map((child) => once(child, 'message')))
const node = await createCluster({
  agent: benchAgent(job),
  store,
  concurrency: workers > 0 ? 0 : concurrency,
})
await complete(await node.open('warm'), tag('warm', 0))

const before = await used()
const meter = startMeter()
await Promise.all(
  Array.from({ length: sessions }, async (_, index) => {
    const session = await node.open(`s${index}`)
    for (let turn = 0; turn < turns; turn++) await complete(session, tag(session.id, steps - 1))
  }),
)
const { wallMs, cpuMs } = meter()
const spent = Object.entries(await used()).map(([name, value]) => [name, value - before[name]])

for (const child of children) child.disconnect()
await Promise.all([node.close(), ...children.map((child) => once(child, 'exit'))])
finish({ wallMs, cpuMs, ...Object.fromEntries(spent) })
