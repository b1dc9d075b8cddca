import { randomInt } from 'node:crypto'
import { type InfoRow, toInfo, toPage } from '../session-row.js'
import type {
  Claim,
  Commit,
  ListQuery,
  NewSession,
  SessionInfo,
  SessionList,
  Store,
  StoredRecord,
} from '../store.js'
import { sessionBusy, sessionLost, sessionNotFound, wrongAgent } from '../store-errors.js'
import { tagsOf } from '../tags.js'
import { append } from './append.js'
import type { Database } from './database.js'
import { digest } from './digest.js'
import { Owner } from './owner.js'

/** A condition in SQL, on the parameters from $5 on, that holds while a job of the queue is this worker's. */
export interface JobFence {
  sql: string
  values: unknown[]
}

const json = JSON.stringify
const INFO = 'number, id, agent, parent, meta, status, seq, created_at, updated_at'
/** Shared, so that two who ask at once do not take each other for the owner. */
const HAS_NO_LIVE_OWNER = '(owner IS NULL OR owner = $3 OR pg_try_advisory_xact_lock_shared(owner))'

/** Sessions in one schema of a PostgreSQL database, which many machines may share. */
export class PostgresStore implements Store {
  readonly #owner: Owner
  #closing?: Promise<void>

  constructor(readonly db: Database) {
    this.#owner = new Owner(db)
  }

  /** Makes the session if it is new, and takes no ownership. */
  async create({ id, agent, meta, parent }: NewSession): Promise<SessionInfo> {
    const [made] = await this.db.query<InfoRow>(
      `INSERT INTO sessions (key, id, agent, parent, meta, tags, created_at, updated_at)
       SELECT $1, $2, $3, $4, $5, $6, $7, $7 WHERE NOT EXISTS (SELECT FROM sessions WHERE key = $1)
       ON CONFLICT DO NOTHING RETURNING ${INFO}`,
      ...[digest(id), json(id), json(agent), json(parent), json(meta), tagsOf(meta).map(digest), Date.now()],
    )
    const info = made ? toInfo(made) : await this.info(id)
    if (!info) throw sessionNotFound(id)
    if (info.agent !== agent) throw wrongAgent(id, info.agent, agent)
    return info
  }

  async claim(session: NewSession): Promise<Claim> {
    await this.create(session)
    return this.claimExisting(session)
  }

  /** With a `job`, it takes the session from any worker of a cluster, since a frozen one still holds its lock. */
  async claimExisting({ id, agent }: NewSession, job?: JobFence): Promise<Claim> {
    const owner = this.#owner
    if (owner.claims.has(id)) throw sessionBusy(id)
    const epoch = randomInt(2 ** 47)
    owner.claims.set(id, epoch)
    try {
      await owner.holdLock()
      const mayTake = job ? `(owned_by_job OR ${HAS_NO_LIVE_OWNER}) AND ${job.sql}` : HAS_NO_LIVE_OWNER
      const [row] = await this.db.query<InfoRow & { snapshot: string | null }>(
        `UPDATE sessions SET owner = $3, epoch = $4, owned_by_job = ${!!job}
         WHERE key = $1 AND agent = $2 AND ${mayTake} RETURNING ${INFO}, snapshot`,
        ...[digest(id), json(agent), owner.number, epoch, ...(job?.values ?? [])],
      )
      if (!row) throw sessionBusy(id)
      return { info: toInfo(row), epoch, snapshot: row.snapshot ?? undefined }
    } catch (error) {
      // The statement may have succeeded, and only its answer been lost.
      await owner.release(id, epoch)
      throw error
    }
  }

  release(id: string, epoch: number): Promise<void> {
    return this.#owner.release(id, epoch)
  }

  commit(parts: readonly Commit[]): Promise<(Error | undefined)[]> {
    return append(this.db, parts)
  }

  async info(id: string): Promise<SessionInfo | undefined> {
    const [row] = await this.db.query<InfoRow>(`SELECT ${INFO} FROM sessions WHERE key = $1`, digest(id))
    return row && toInfo(row)
  }

  async checkpoint(id: string): Promise<string | undefined> {
    const sql = 'SELECT body FROM checkpoints WHERE session = $1'
    return (await this.db.query<{ body: string }>(sql, digest(id)))[0]?.body
  }

  records(id: string, after: number, limit: number): Promise<StoredRecord[]> {
    const sql = 'SELECT seq, body FROM records WHERE session = $1 AND seq > $2::bigint ORDER BY seq LIMIT $3'
    return this.db.query(sql, digest(id), after, limit)
  }

  async find(id: string, key: string): Promise<StoredRecord | undefined> {
    const sql = 'SELECT seq, body FROM records WHERE session = $1 AND key = $2 ORDER BY seq DESC LIMIT 1'
    return (await this.db.query<StoredRecord>(sql, digest(id), digest(key)))[0]
  }

  async list({ agent, parent, status, meta = {}, limit = 100, cursor }: ListQuery): Promise<SessionList> {
    const rows = await this.db.query<InfoRow>(
      `SELECT ${INFO} FROM sessions WHERE number < $1 AND ($2::text IS NULL OR agent = $2)
       AND ($3::text IS NULL OR status = $3) AND ($6::text IS NULL OR parent = $6)
       AND tags @> $4 ORDER BY number DESC LIMIT $5`,
      ...[
        cursor ?? Number.MAX_SAFE_INTEGER,
        json(agent),
        status,
        tagsOf(meta).map(digest),
        limit + 1,
        json(parent),
      ],
    )
    return toPage(rows, limit)
  }

  async delete(id: string, epoch: number): Promise<void> {
    const [deleted] = await this.db.query(
      `WITH gone AS (DELETE FROM sessions WHERE key = $1 AND epoch = $2 RETURNING key),
         log AS (DELETE FROM records WHERE session = (TABLE gone)),
         checkpoint AS (DELETE FROM checkpoints WHERE session = (TABLE gone))
       TABLE gone`,
      ...[digest(id), epoch],
    )
    if (!deleted) throw sessionLost(id)
    this.#owner.claims.delete(id)
  }

  close(): Promise<void> {
    this.#closing ??= this.#owner.close().then(() => this.db.close())
    return this.#closing
  }
}
