import * as z from 'zod'
import { HttpError } from '../client/protocol.js'
import type { SessionStatus } from '../conversation/standing.js'
import type { SessionInfo, SessionList } from '../persistence/store.js'
import type { Call } from './route.js'

const SCAN_SIZE = 1000

/** The first session of the next page, and where in the store to look for it. */
const place = z.object({ id: z.string(), createdAt: z.number(), from: z.string().optional() })

/** A full page of the sessions that the caller may read. Neither its length nor its cursor tells of any other. */
export async function listSessions({
  settings: { harness, identify, authorize },
  caller,
  input: { limit, cursor, ...filter },
}: Call<{ status?: SessionStatus; parent?: string; limit: number; cursor?: string }>): Promise<SessionList> {
  // The store's cursors count everyone's sessions, so where there are many users the scan starts at the top.
  const isShared = !!(identify ?? authorize)
  const sessions: SessionInfo[] = []
  let start = cursor === undefined ? undefined : parseCursor(cursor)
  let from = isShared ? undefined : start?.from
  do {
    const size = isShared ? SCAN_SIZE : limit + 1
    const page = await harness.list({ ...filter, meta: caller.owner, limit: size, cursor: from })
    for (const info of page.sessions) {
      const { id, createdAt } = info
      if (start && id !== start.id && createdAt >= start.createdAt) continue
      start = undefined
      if (!(await caller.may('read', info))) continue
      if (sessions.length === limit)
        return { sessions, cursor: toCursor({ id, createdAt, from: isShared ? undefined : from }) }
      sessions.push(info)
    }
    from = page.cursor
  } while (from)
  return { sessions }
}

const toCursor = (next: z.input<typeof place>) => Buffer.from(JSON.stringify(next)).toString('base64url')

function parseCursor(cursor: string): z.output<typeof place> {
  try {
    return place.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()))
  } catch (cause) {
    throw new HttpError(400, 'invalid_input', 'cursor: expected the cursor of an earlier list.', { cause })
  }
}
