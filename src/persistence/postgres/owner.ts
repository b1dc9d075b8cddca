import { randomInt } from 'node:crypto'
import type { Database } from './database.js'
import { digest } from './digest.js'
import { Line } from './line.js'

const RETRY_MS = 1000
const RELEASE = 'UPDATE sessions SET owner = NULL, epoch = NULL WHERE key = $1 AND epoch = $2'

/**
 * This process as an owner of sessions. An advisory lock shows that it is alive: the server frees the lock
 * when the connection ends, so there is no lease to wait out. After a restart of the server it is taken again.
 */
export class Owner {
  readonly number = randomInt(2 ** 47)
  /** The epoch of each session that it has claimed, or is claiming. */
  readonly claims = new Map<string, number>()
  readonly #line: Line
  #isClosed = false

  constructor(private readonly db: Database) {
    this.#line = new Line(db, (client) => client.query('SELECT pg_advisory_lock($1)', [this.number]))
  }

  async holdLock(): Promise<void> {
    await this.#line.connected()
  }

  /** One that fails is tried again, or the session would look busy for as long as this process lives. */
  async release(id: string, epoch: number): Promise<void> {
    if (this.claims.get(id) === epoch) this.claims.delete(id)
    if (this.#isClosed) return
    await this.db
      .query(RELEASE, digest(id), epoch)
      .catch(() => setTimeout(() => this.release(id, epoch), RETRY_MS).unref())
  }

  close(): Promise<void> {
    this.#isClosed = true
    return this.#line.close()
  }
}
