import type pg from 'pg'
import { codeOf, type TurnwiseError } from '../../conversation/errors.js'
import { storeFailed } from '../store-errors.js'
import { type Address, importPeer } from './address.js'
import { digest } from './digest.js'

const POOL_SIZE = 4

/** How every connection notices a server that has gone silent. */
export const CONNECTION_OPTIONS = {
  application_name: 'turnwise',
  connectionTimeoutMillis: 10_000,
  query_timeout: 60_000,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
}

/**
 * A pool of connections to one schema. Every write is a single statement, which the server finishes
 * by itself, so a process that freezes holds no row lock and no open transaction.
 */
export class Database {
  readonly #pool: pg.Pool
  readonly #names = new Map<string, string>()

  static async open(address: Address): Promise<Database> {
    return new Database((await importPeer('pg', import('pg'))).default, address)
  }

  private constructor(
    private readonly driver: typeof pg,
    readonly address: Address,
  ) {
    // The server can crash while this process lives on, so a commit that it has not synced is never safe.
    const settings = `SET search_path = "${address.schema}"; SET default_transaction_isolation = 'read committed';
      SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
    this.#pool = new driver.Pool({
      ...CONNECTION_OPTIONS,
      connectionString: address.url,
      max: POOL_SIZE,
      allowExitOnIdle: true,
      onConnect: (client) => client.query(settings),
    })
    // The pool replaces a broken connection, and the statement that it failed has the error.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
  }

  /** Runs one statement, which each connection prepares once. */
  async query<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    if (!this.#names.has(text)) this.#names.set(text, digest(text))
    try {
      return (await this.#pool.query({ name: this.#names.get(text), text, values })).rows
    } catch (error) {
      throw this.failed(error)
    }
  }

  /** Runs several statements in one transaction and one round trip. */
  async script(text: string): Promise<void> {
    await this.#pool.query(text).catch((error) => Promise.reject(this.failed(error)))
  }

  /** A connection outside the pool, for what lasts as long as a connection does. */
  newClient(): pg.Client {
    return new this.driver.Client({ ...CONNECTION_OPTIONS, connectionString: this.address.url })
  }

  failed(error: unknown): TurnwiseError {
    // A host with two addresses fails with two errors, and no message of its own.
    return storeFailed(error instanceof AggregateError ? error.errors[0] : error, this.address.name)
  }

  close(): Promise<void> {
    return this.#pool.end()
  }
}

export const isStoreFailure = (error: unknown): boolean => codeOf(error) === 'store_failed'
