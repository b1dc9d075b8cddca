import type { Commit } from '../store.js'
import { sessionLost } from '../store-errors.js'
import type { Database } from './database.js'
import { digest } from './digest.js'

// The check of `seq` finds a log that went back in time, as after a failover to a replica that was behind.
const APPEND = `WITH owned AS (
    UPDATE sessions SET seq = greatest(seq, part.last), status = part.status, snapshot = part.snapshot, updated_at = $1
    FROM unnest($2::uuid[], $3::bigint[], $4::int[], $5::int[], $6::text[], $7::text[], $8::text[])
      WITH ORDINALITY AS part (key, epoch, first, last, status, snapshot, checkpoint, place)
    WHERE sessions.key = ANY($2) AND sessions.key = part.key AND sessions.epoch = part.epoch AND seq >= part.first - 1
    RETURNING part.key AS session, part.place::int, part.checkpoint
  ), appended AS (
    INSERT INTO records SELECT session, seq, key, body
    FROM unnest($9::int[], $10::int[], $11::uuid[], $12::text[]) AS record (place, seq, key, body) JOIN owned USING (place)
    ON CONFLICT DO NOTHING
  ), checkpointed AS (
    INSERT INTO checkpoints SELECT session, checkpoint FROM owned WHERE checkpoint IS NOT NULL
    ON CONFLICT (session) DO UPDATE SET body = excluded.body
  )
  SELECT place FROM owned`

/** Errors of data, of a constraint or of a size limit: the kinds that one part can bring on the others. */
const FAULT_OF_A_PART = /^(22|23|54|P0)/

/** A group commit in one statement, and so in one round trip. */
export async function append(db: Database, parts: readonly Commit[]): Promise<(Error | undefined)[]> {
  const records = parts.flatMap((part) => part.records)
  try {
    const written = await db.query<{ place: number }>(
      APPEND,
      Date.now(),
      parts.map(({ id }) => digest(id)),
      parts.map(({ epoch }) => epoch),
      parts.map((part) => part.records[0]?.seq),
      parts.map((part) => part.records.at(-1)?.seq),
      parts.map(({ status }) => status),
      parts.map(({ snapshot }) => snapshot),
      parts.map(({ checkpoint }) => checkpoint),
      parts.flatMap((part, index) => part.records.map(() => index + 1)),
      records.map(({ seq }) => seq),
      records.map(({ key }) => key && digest(key)),
      records.map(({ body }) => body),
    )
    const places = new Set(written.map(({ place }) => place))
    return parts.map(({ id }, index) => (places.has(index + 1) ? undefined : sessionLost(id)))
  } catch (error) {
    const { cause } = error as { cause?: { code?: string } }
    const isOfAPart = cause instanceof RangeError || FAULT_OF_A_PART.test(cause?.code ?? '')
    if (parts.length === 1 || !isOfAPart) return parts.map(() => error as Error)
    return (await Promise.all(parts.map((part) => append(db, [part])))).flat()
  }
}
