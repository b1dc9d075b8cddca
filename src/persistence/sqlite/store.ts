import { isUtf8 } from 'node:buffer'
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
import { sessionBusy, sessionLost, wrongAgent } from '../store-errors.js'
import { tagsOf } from '../tags.js'
import type { Connection, Parameter } from './connection.js'
import { OwnerLock } from './owner-lock.js'

interface SessionRow extends InfoRow {
  number: number
  owner: string | null
}

const json = JSON.stringify
const SESSIONS =
  'SELECT number, id, agent, parent, meta, status, seq, created_at, updated_at, owner FROM sessions'
const NUMBER = '(SELECT number FROM sessions WHERE id = ?1)'

/** Sessions in one SQLite file, which several processes may share. */
export class SqliteStore implements Store {
  readonly paths: string[]
  readonly #lock: OwnerLock
  /** The number of each claimed session, by epoch. */
  readonly #claims = new Map<number, number>()
  #syncs = false

  constructor(
    private readonly db: Connection,
    file: string | undefined,
  ) {
    this.paths = file ? ['', '-wal', '-shm', '-locks'].map((suffix) => file + suffix) : []
    this.#lock = new OwnerLock(this.paths.at(-1))
  }

  async claim({ id, agent, meta, parent }: NewSession): Promise<Claim> {
    this.#lock.hold()
    const epoch = randomInt(2 ** 47)
    const row = this.#write(false, () => {
      const found = this.#row(id)
      if (found && found.agent !== json(agent)) throw wrongAgent(id, JSON.parse(found.agent), agent)
      if (found?.owner && this.#lock.isAlive(found.owner)) throw sessionBusy(id)
      const sql = `INSERT INTO sessions (id, agent, parent, meta, tags, created_at, updated_at, owner, epoch)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE SET owner = ?7, epoch = ?8`
      const tags = tagsOf(meta).join('')
      this.db.run(
        sql,
        json(id),
        json(agent),
        json(parent) ?? null,
        json(meta),
        tags,
        Date.now(),
        this.#lock.owner,
        epoch,
      )
      return found ?? (this.#row(id) as SessionRow)
    })
    this.#claims.set(epoch, row.number)
    return { info: toInfo(row), epoch, snapshot: this.#sealed('snapshot', 'sessions WHERE id = ?', id) }
  }

  async release(id: string, epoch: number): Promise<void> {
    this.#claims.delete(epoch)
    const sql = 'UPDATE sessions SET owner = NULL, epoch = NULL WHERE id = ? AND epoch = ?'
    this.#write(false, () => this.db.run(sql, json(id), epoch))
  }

  async commit(parts: readonly Commit[], { sync }: { sync: boolean }): Promise<(Error | undefined)[]> {
    try {
      return this.#write(sync, () => parts.map((part) => this.#append(part)))
    } catch (error) {
      if (parts.length === 1) return [error as Error]
      // One part must not fail the others, and trying each alone is cheaper than a savepoint in every commit.
      return (await Promise.all(parts.map((part) => this.commit([part], { sync })))).flat()
    }
  }

  #append({ id, epoch, records, status, snapshot, checkpoint }: Commit): Error | undefined {
    const number = this.#claims.get(epoch) ?? null
    const update =
      'UPDATE sessions SET seq = max(seq, ?), status = ?, snapshot = ?, updated_at = ? WHERE number = ? AND epoch = ?'
    if (!this.db.run(update, records.at(-1)?.seq ?? 0, status, snapshot ?? null, Date.now(), number, epoch))
      return sessionLost(id)
    for (const { seq, key, body } of records) {
      this.db.run('INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)', number, seq, key ?? null, body)
    }
    if (checkpoint) this.db.run('INSERT OR REPLACE INTO checkpoints VALUES (?, ?)', number, checkpoint)
    return undefined
  }

  async info(id: string): Promise<SessionInfo | undefined> {
    const row = this.#row(id)
    return row && toInfo(row)
  }

  async checkpoint(id: string): Promise<string | undefined> {
    return this.#sealed('body', `checkpoints WHERE session = ${NUMBER}`, id)
  }

  async records(id: string, after: number, limit: number): Promise<StoredRecord[]> {
    return this.#records(id, 'seq > ?2 ORDER BY seq LIMIT ?3', after, limit)
  }

  async find(id: string, key: string): Promise<StoredRecord | undefined> {
    return this.#records(id, 'key = ?2 ORDER BY seq DESC LIMIT 1', key)[0]
  }

  async list({ agent, parent, status, meta = {}, limit = 100, cursor }: ListQuery): Promise<SessionList> {
    const sql = `${SESSIONS} WHERE number < ?1 AND (?2 IS NULL OR agent = ?2) AND (?3 IS NULL OR status = ?3)
      AND (?6 IS NULL OR parent = ?6) AND NOT EXISTS (SELECT 1 FROM json_each(?4) WHERE instr(tags, value) = 0) ORDER BY number DESC LIMIT ?5`
    const before = cursor === undefined ? Number.MAX_SAFE_INTEGER : Number(cursor)
    const rows = this.db.all<SessionRow>(
      sql,
      before,
      json(agent) ?? null,
      status ?? null,
      json(tagsOf(meta)),
      limit + 1,
      json(parent) ?? null,
    )
    return toPage(rows, limit)
  }

  async delete(id: string, epoch: number): Promise<void> {
    const number = this.#claims.get(epoch) ?? null
    // Overwriting makes "for good" true of the file's bytes too.
    this.db.exec('PRAGMA store.secure_delete = ON')
    this.#write(true, () => {
      if (!this.db.run('DELETE FROM sessions WHERE number = ? AND epoch = ?', number, epoch))
        throw sessionLost(id)
      this.db.run('DELETE FROM records WHERE session = ?', number)
      this.db.run('DELETE FROM checkpoints WHERE session = ?', number)
    })
    this.db.exec('PRAGMA store.secure_delete = FAST; PRAGMA store.wal_checkpoint(TRUNCATE)')
    this.#claims.delete(epoch)
  }

  async close(): Promise<void> {
    this.#lock.release()
    this.db.close()
  }

  /** Reads bytes, as libsql aborts the process on text that is not UTF-8. */
  #records(id: string, which: string, ...parameters: Parameter[]): StoredRecord[] {
    const sql = `SELECT seq, CAST(body AS BLOB) AS bytes FROM records WHERE session = ${NUMBER} AND ${which}`
    const rows = this.db.all<{ seq: number; bytes: ArrayBuffer }>(sql, json(id), ...parameters)
    // No record is empty, so whoever reads this one finds that it is damaged.
    return rows.map(({ seq, bytes }) => ({ seq, body: isUtf8(bytes) ? Buffer.from(bytes).toString() : '' }))
  }

  /** Reads bytes too, and leaves damage to the seal. */
  #sealed(column: string, from: string, id: string): string | undefined {
    const sql = `SELECT CAST(${column} AS BLOB) AS bytes FROM ${from}`
    const bytes = this.db.all<{ bytes: ArrayBuffer | null }>(sql, json(id))[0]?.bytes
    return bytes ? Buffer.from(bytes).toString() : undefined
  }

  #row(id: string): SessionRow | undefined {
    return this.db.all<SessionRow>(`${SESSIONS} WHERE id = ?`, json(id))[0]
  }

  #write<Result>(sync: boolean, work: () => Result): Result {
    if (sync !== this.#syncs) this.db.exec(`PRAGMA store.synchronous = ${sync ? 'FULL' : 'NORMAL'}`)
    this.#syncs = sync
    return this.db.transaction(work)
  }
}
