import type { Job as BossJob, PgBoss } from 'pg-boss'
import { TurnwiseError } from '../conversation/errors.js'
import { importPeer } from '../persistence/postgres/address.js'
import { CONNECTION_OPTIONS, type Database } from '../persistence/postgres/database.js'
import { digest } from '../persistence/postgres/digest.js'
import type { JobFence } from '../persistence/postgres/store.js'
import { batched } from './batched.js'

/** The right to run one session, for as long as its heartbeat goes on. */
export interface Job {
  sessionId: string
  id: string
  retryCount: number
}

const QUEUE_OPTIONS = {
  // For each session, one job may be active and one may wait.
  policy: 'stately',
  heartbeatSeconds: 10,
  // Only a missed heartbeat should end a job. The machine has its own limits, and stops a crash loop.
  expireInSeconds: 14 * 24 * 3600,
  retentionSeconds: 365 * 24 * 3600,
  retryLimit: 1_000_000,
  retryDelay: 0,
}

export async function loadPgBoss(): Promise<typeof PgBoss> {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
  if (major < 22 || (major === 22 && minor < 12))
    throw new TurnwiseError(
      'invalid_option',
      `A cluster needs Node 22.12 or later, for pg-boss, and this is Node ${process.versions.node}. Upgrade Node. Without a cluster, createHarness and turnwise run can use Postgres on this one.`,
    )
  return (await importPeer('pg-boss', import('pg-boss'))).PgBoss
}

/** One agent's queue in pg-boss. A job says only that a session may have work: its inbox and its log say what. */
export class Jobs {
  readonly #boss: PgBoss
  readonly #queue: string
  readonly #schema: string

  constructor(
    Boss: typeof PgBoss,
    private readonly db: Database,
    agent: string,
  ) {
    this.#queue = `agent-${digest(agent)}`
    this.#schema = `${db.address.schema}_jobs`
    // It has a pool of its own, so that heartbeats never wait behind reads.
    this.#boss = new Boss({
      ...CONNECTION_OPTIONS,
      connectionString: db.address.url,
      schema: this.#schema,
      max: 3,
      schedule: false,
      superviseIntervalSeconds: 1,
      monitorIntervalSeconds: 1,
    })
    // These come from its upkeep while the database is away, and it tries again by itself.
    this.#boss.on('error', () => {})
  }

  async start(): Promise<void> {
    await this.#call(this.#boss.start())
    await this.#call(this.#boss.createQueue(this.#queue, QUEUE_OPTIONS))
  }

  /** It does nothing for a session that has a waiting job already. */
  readonly add = batched<{ sessionId: string; afterSeconds?: number }>(async (wanted) => {
    const jobs = wanted.map(({ sessionId, afterSeconds }) => ({
      // The data is `jsonb`, which holds any text only once it is JSON itself.
      data: { sessionId: JSON.stringify(sessionId) },
      singletonKey: digest(sessionId),
      startAfter: afterSeconds,
    }))
    await this.#call(this.#boss.insert(this.#queue, jobs))
  })

  async take(batchSize: number): Promise<Job[]> {
    const jobs: BossJob<{ sessionId: string }>[] = await this.#call(
      this.#boss.fetch(this.#queue, { batchSize }),
    )
    return jobs.map(({ id, retryCount, data }) => ({ id, retryCount, sessionId: JSON.parse(data.sessionId) }))
  }

  /** Sends the heartbeat of each job, and gives those that are no longer this worker's. */
  async beat(jobs: Job[]): Promise<Job[]> {
    const held = new Set((await this.#call(this.#boss.touch(this.#queue, jobs))).settled)
    return jobs.filter(({ id }) => !held.has(id))
  }

  readonly remove = batched<Job>(async (jobs) => {
    await this.#call(this.#boss.deleteJob(this.#queue, jobs))
  })

  /** A worker that froze just after it took a job must not claim the session when it wakes. */
  fence({ id, retryCount }: Job): JobFence {
    return {
      sql: `EXISTS (SELECT FROM ${this.#schema}.job WHERE name = $5 AND id = $6 AND retry_count = $7 AND state = 'active')`,
      values: [this.#queue, id, retryCount],
    }
  }

  stop(): Promise<void> {
    return this.#boss.stop().catch(() => {})
  }

  #call<Result>(call: Promise<Result>): Promise<Result> {
    return call.catch((error) => Promise.reject(this.db.failed(error)))
  }
}
