import type { Socket } from 'node:net'
import type pg from 'pg'
import type { Database } from './database.js'

const RECONNECT_MS = 250
/** The server drops the line about 25 s after its machine vanishes, and never for being idle. */
const SETTINGS = `SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
  SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'`

const socketOf = (client: pg.Client) => client.connection.stream as Socket

/** One lasting connection, for a lock or for listening. It is made again when it breaks, and keeps no process alive. */
export class Line {
  #client?: Promise<pg.Client>
  #retry?: NodeJS.Timeout
  #isClosed = false

  constructor(
    private readonly db: Database,
    private readonly setUp: (client: pg.Client) => Promise<unknown>,
  ) {}

  /** Connects at first use. */
  connected(): Promise<pg.Client> {
    if (this.#isClosed) return Promise.reject(this.db.failed('it is closed'))
    this.#client ??= this.#connect()
    return this.#client
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearTimeout(this.#retry)
    const client = await this.#client?.catch(() => undefined)
    if (!client) return
    socketOf(client).ref()
    await client.end()
  }

  async #connect(): Promise<pg.Client> {
    const client = this.db.newClient()
    let hasBroken = false
    const onBreak = () => {
      if (hasBroken) return
      hasBroken = true
      client.end().catch(() => {})
      this.#client = undefined
      clearTimeout(this.#retry)
      if (!this.#isClosed)
        this.#retry = setTimeout(() => this.connected().catch(() => {}), RECONNECT_MS).unref()
    }
    try {
      await client.on('error', onBreak).connect()
      await client.query(SETTINGS)
      await this.setUp(client)
      socketOf(client).unref()
      return client
    } catch (error) {
      onBreak()
      throw this.db.failed(error)
    }
  }
}
