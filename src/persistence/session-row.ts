import type { SessionStatus } from '../conversation/standing.js'
import type { SessionInfo, SessionList } from './store.js'

/** A session as both SQL stores hold it. Postgres gives a 64-bit number as text. */
export interface InfoRow {
  number: number | string
  id: string
  agent: string
  parent: string | null
  meta: string
  status: SessionStatus
  seq: number
  created_at: number | string
  updated_at: number | string
}

export function toInfo({
  id,
  agent,
  parent,
  meta,
  status,
  seq,
  created_at,
  updated_at,
}: InfoRow): SessionInfo {
  const info = { id: JSON.parse(id), agent: JSON.parse(agent), meta: JSON.parse(meta), status, seq }
  return {
    ...info,
    ...(parent && { parent: JSON.parse(parent) }),
    createdAt: Number(created_at),
    updatedAt: Number(updated_at),
  }
}

/** `rows` has one more than `limit` where there is a next page. */
export function toPage(rows: readonly InfoRow[], limit: number): SessionList {
  const sessions = rows.slice(0, limit).map(toInfo)
  return rows.length > limit ? { sessions, cursor: String(rows[limit - 1]?.number) } : { sessions }
}
