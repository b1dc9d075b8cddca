import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Connection, sqliteCode } from './connection.js'

/**
 * Shows that an owner of sessions is alive, by an exclusive transaction on an empty database of its own.
 * The system frees it when the process dies, so there is no lease to wait out and no pid to get wrong.
 */
export class OwnerLock {
  readonly owner = randomUUID()
  #held?: Connection

  /** With no folder, the store is in memory and has no other owners. */
  constructor(private readonly folder?: string) {}

  hold(): void {
    if (this.#held || !this.folder) return
    mkdirSync(this.folder, { recursive: true, mode: 0o700 })
    const path = join(this.folder, this.owner)
    writeFileSync(path, '', { mode: 0o600 })
    this.#held = lock(path)
  }

  isAlive(owner: string): boolean {
    if (owner === this.owner) return true
    const path = join(this.folder ?? '', owner)
    if (!/^[\da-f-]{36}$/.test(owner) || !existsSync(path)) return false
    try {
      lock(path).close()
    } catch (error) {
      if (sqliteCode(error) === 'SQLITE_BUSY') return true
      throw error
    }
    rmSync(path, { force: true })
    return false
  }

  release(): void {
    if (!this.#held || !this.folder) return
    this.#held.close()
    rmSync(join(this.folder, this.owner), { force: true })
  }
}

function lock(path: string): Connection {
  const connection = new Connection(path, 0)
  connection.exec('PRAGMA store.journal_mode = MEMORY; BEGIN EXCLUSIVE')
  return connection
}
