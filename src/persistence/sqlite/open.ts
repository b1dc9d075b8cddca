import { accessSync, constants, existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { TurnwiseError } from '../../conversation/errors.js'
import { FORMAT_VERSION } from '../store.js'
import { storeFailed, storeTooNew } from '../store-errors.js'
import { Connection, sqliteCode } from './connection.js'
import { APPLICATION_ID, MIGRATIONS } from './schema.js'
import { SqliteStore } from './store.js'

const BUSY_TIMEOUT_MS = 10_000
const TRIES_WHILE_BUSY = 20

/** Opens the store at a path, making it if it is new, or one in memory for `':memory:'`. */
export async function openSqliteStore(path: string): Promise<SqliteStore> {
  for (let tries = 1; ; tries++) {
    try {
      const file = path === ':memory:' ? undefined : prepareFile(path)
      return new SqliteStore(connect(file ?? path), file)
    } catch (error) {
      if (sqliteCode(error) === 'SQLITE_NOTADB') throw notAStore(path)
      // SQLite does not wait when two processes turn a new file to WAL mode at once.
      if (sqliteCode(error) !== 'SQLITE_BUSY' || tries === TRIES_WHILE_BUSY)
        throw storeFailed(error, `The store ${path}`)
      await sleep(10 * tries)
    }
  }
}

function prepareFile(path: string): string {
  const folder = dirname(path)
  const madeFolder = mkdirSync(folder, { recursive: true, mode: 0o700 })
  if (madeFolder && basename(folder) === '.turnwise') writeFileSync(join(folder, '.gitignore'), '*\n')
  try {
    // Never open a file that exists: closing it would drop the locks that this process has on it.
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 })
  } catch (error) {
    if (!existsSync(path)) throw error
  }
  if (!statSync(path).isFile()) throw notAStore(path)
  accessSync(path, constants.R_OK | constants.W_OK)
  return realpathSync(path)
}

function connect(path: string): Connection {
  const connection = new Connection(path, BUSY_TIMEOUT_MS)
  try {
    const format = formatOf(connection, path)
    // Small pages waste much of their room on tool results, and large ones make each commit write more.
    connection.exec(
      'PRAGMA store.page_size = 8192; PRAGMA store.journal_mode = WAL; PRAGMA store.synchronous = NORMAL',
    )
    connection.exec('PRAGMA store.secure_delete = FAST; PRAGMA fullfsync = ON')
    if (format < FORMAT_VERSION) connection.transaction(() => migrate(connection, formatOf(connection, path)))
    return connection
  } catch (error) {
    connection.close()
    throw error
  }
}

function formatOf(connection: Connection, path: string): number {
  const read = (sql: string) => Number(Object.values(connection.all<object>(sql)[0] ?? {})[0])
  if (read('SELECT count(*) FROM store.sqlite_master') === 0) return 0
  if (read('PRAGMA store.application_id') !== APPLICATION_ID) throw notAStore(path)
  const version = read('PRAGMA store.user_version')
  if (version > FORMAT_VERSION) throw storeTooNew(`The store ${path}`, version)
  return version
}

function migrate(connection: Connection, from: number): void {
  for (const migration of MIGRATIONS.slice(from)) connection.exec(migration)
  connection.exec(
    `PRAGMA store.application_id = ${APPLICATION_ID}; PRAGMA store.user_version = ${FORMAT_VERSION}`,
  )
}

const notAStore = (path: string): TurnwiseError =>
  new TurnwiseError(
    'store_invalid',
    `${path} is not a turnwise store, and was left as it is. Give the path of a store, or of a new file.`,
  )
