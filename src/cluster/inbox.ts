import { LIMITS, queueFull } from '../harness/inputs.js'
import type { Database } from '../persistence/postgres/database.js'
import { digest } from '../persistence/postgres/digest.js'
import { sessionLost, sessionNotFound } from '../persistence/store-errors.js'
import { batched } from './batched.js'
import type { Command, FirstTry, Posted, Reply } from './commands.js'

/** One command, as the owner of its session names it. */
export interface Held {
  id: string
  epoch: number
  number: string
}

const json = JSON.stringify
const IS_HELD = 'session = $1 AND number = $3 AND EXISTS (SELECT FROM sessions WHERE key = $1 AND epoch = $2)'

// Numbers are drawn in the order of the posts, and drawn first, so that each post can be told its own.
const POST = `WITH post AS MATERIALIZED (
    SELECT *, nextval('inbox_number_seq') AS number
    FROM unnest($1::uuid[], $2::text[], $3::boolean[]) WITH ORDINALITY AS post (session, command, is_message, place)
  ), known AS (
    SELECT key AS session, (SELECT count(*) FROM inbox WHERE session = key AND reply IS NULL) AS waiting
    FROM sessions WHERE key = ANY($1) FOR KEY SHARE
  ), judged AS (
    SELECT post.*, waiting IS NOT NULL AS is_known,
      is_message AND waiting + row_number() OVER (PARTITION BY session ORDER BY place) > $4 AS is_full
    FROM post LEFT JOIN known USING (session)
  ), added AS (
    INSERT INTO inbox (session, number, command) OVERRIDING SYSTEM VALUE
    SELECT session, number, command FROM judged WHERE is_known AND NOT is_full
  )
  SELECT number, is_known, is_full FROM judged ORDER BY place`

/** Commands that any node has accepted, kept in order until the session's owner has moved them into its log. */
export class Inbox {
  constructor(private readonly db: Database) {}

  /** Resolves to the command's number once it is on disk. Posts of one node keep their order. */
  async post(id: string, command: Command): Promise<string> {
    const { number, is_known, is_full } = await this.#insert({ id, command })
    if (!is_known) throw sessionNotFound(id)
    if (is_full) throw queueFull()
    return number
  }

  readonly #insert = batched((posts: { id: string; command: Command }[]) =>
    this.db.query<{ number: string; is_known: boolean; is_full: boolean }>(
      POST,
      posts.map(({ id }) => digest(id)),
      posts.map(({ command }) => json(command)),
      posts.map(({ command }) => command.type === 'message'),
      LIMITS.queuedMessages,
    ),
  )

  async pending(id: string): Promise<Posted[]> {
    const rows = await this.db.query<{ number: string; command: string; first_try: string | null }>(
      'SELECT number, command, first_try FROM inbox WHERE session = $1 AND reply IS NULL ORDER BY number',
      digest(id),
    )
    return rows.map(({ number, command, first_try }) => ({
      number,
      command: JSON.parse(command),
      firstTry: first_try ? JSON.parse(first_try) : undefined,
    }))
  }

  async begin(held: Held, firstTry: FirstTry): Promise<void> {
    await this.#change(held, `UPDATE inbox SET first_try = $4`, json(firstTry))
  }

  async finish(held: Held, reply: Reply | undefined): Promise<void> {
    if (reply) await this.#change(held, `UPDATE inbox SET command = '', reply = $4`, json(reply))
    else await this.#change(held, 'DELETE FROM inbox')
  }

  /** Nothing while the command is pending. */
  async outcome(id: string, number: string): Promise<{ reply?: Reply } | undefined> {
    const sql = 'SELECT reply FROM inbox WHERE session = $1 AND number = $2'
    const [row] = await this.db.query<{ reply: string | null }>(sql, digest(id), number)
    return !row ? {} : row.reply ? { reply: JSON.parse(row.reply) } : undefined
  }

  /** No owner has the session, and it has no work for one. */
  async isAtRest(id: string): Promise<boolean> {
    const sql = `SELECT FROM sessions WHERE key = $1 AND status <> 'running' AND owner IS NULL
      AND NOT EXISTS (SELECT FROM inbox WHERE session = $1 AND reply IS NULL)`
    return (await this.db.query(sql, digest(id))).length > 0
  }

  /** Those of the sessions that have a pending command. */
  async withCommands(ids: string[]): Promise<string[]> {
    return this.#ids('key = ANY($1)', 'true', ids.map(digest))
  }

  /** Drops old replies, and gives the sessions whose command may have no job: its node died just after the post. */
  async sweep(agent: string): Promise<string[]> {
    await this.db.query(`DELETE FROM inbox WHERE reply IS NOT NULL AND posted_at < now() - interval '1 day'`)
    return this.#ids('agent = $1', `posted_at < now() - interval '5 seconds'`, json(agent))
  }

  async #ids(ofSession: string, ofCommand: string, value: unknown): Promise<string[]> {
    const sql = `SELECT id FROM sessions WHERE ${ofSession}
      AND key = ANY(ARRAY(SELECT DISTINCT session FROM inbox WHERE reply IS NULL AND ${ofCommand}))`
    return (await this.db.query<{ id: string }>(sql, value)).map(({ id }) => JSON.parse(id))
  }

  async #change({ id, epoch, number }: Held, change: string, ...values: unknown[]): Promise<void> {
    const sql = `${change} WHERE ${IS_HELD} RETURNING 1`
    if ((await this.db.query(sql, digest(id), epoch, number, ...values)).length === 0) throw sessionLost(id)
  }
}
