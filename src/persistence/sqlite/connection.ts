import Database from 'libsql'

export type Parameter = string | number | null

/**
 * One SQLite database, with its statements prepared once. The file is attached, not opened, because libsql
 * keeps an opened file until every statement is garbage-collected, and `DETACH` lets go of it at once.
 */
export class Connection {
  readonly #database = new Database(':memory:')
  readonly #statements = new Map<string, Database.Statement>()

  constructor(path: string, busyTimeoutMs: number) {
    this.exec(`PRAGMA busy_timeout = ${busyTimeoutMs}`)
    this.run('ATTACH ? AS store', path)
  }

  exec(sql: string): void {
    this.#open.exec(sql)
  }

  /** Gives the number of rows that it changed. */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.#prepared(sql).run(parameters).changes
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#prepared(sql).all(parameters) as Row[]
  }

  transaction<Result>(work: () => Result): Result {
    this.exec('BEGIN IMMEDIATE')
    try {
      const result = work()
      this.exec('COMMIT')
      return result
    } catch (error) {
      // SQLite has already rolled back after some errors, such as a full disk.
      if (this.#database.inTransaction) this.exec('ROLLBACK')
      throw error
    }
  }

  close(): void {
    if (this.#database.inTransaction) this.exec('ROLLBACK')
    this.exec('DETACH store')
    this.#database.close()
  }

  /** libsql aborts the process if a closed database is used. */
  get #open(): Database.Database {
    if (!this.#database.open) throw new Error('it is closed')
    return this.#database
  }

  #prepared(sql: string): Database.Statement {
    const database = this.#open
    const statement = this.#statements.get(sql) ?? database.prepare(sql)
    this.#statements.set(sql, statement)
    return statement
  }
}

export const sqliteCode = (error: unknown): string => String((error as { code?: unknown }).code)
