import type { Meta } from '../conversation/messages.js'
import type { SessionStatus } from '../conversation/standing.js'

/** The version of what is stored: the tables, and the records in them. */
export const FORMAT_VERSION = 1

/** What a store knows of a session without reading its log. */
export interface SessionInfo {
  id: string
  /** The name of the agent that it belongs to. */
  agent: string
  meta: Meta
  /** The session that runs this one as a subagent. */
  parent?: string
  status: SessionStatus
  /** Its latest record. */
  seq: number
  createdAt: number
  updatedAt: number
}

/** What a session is made with. */
export type NewSession = Pick<SessionInfo, 'id' | 'agent' | 'meta' | 'parent'>

/** A record as a store holds it. `body` and `key` are well-formed text with no NUL, and opaque to it. */
export interface StoredRecord {
  seq: number
  body: string
  /** For `find`. */
  key?: string
}

/** The right to write one session. */
export interface Claim {
  info: SessionInfo
  /** Never the same for two claims on one id. */
  epoch: number
  snapshot?: string
}

/** One session's part of a transaction. */
export interface Commit {
  id: string
  epoch: number
  /** At least one. A record that is already stored is passed over, so repeating a commit is safe. */
  records: StoredRecord[]
  status: SessionStatus
  /** Replaces the stored snapshot, or removes it. */
  snapshot?: string
  /** Replaces the stored checkpoint, where it is given. */
  checkpoint?: string
}

/** Which sessions to list. The newest come first. */
export interface ListQuery {
  agent?: string
  /** The sessions of this one's subagents. */
  parent?: string
  status?: SessionStatus
  /** Each of these keys must have an equal value. */
  meta?: Meta
  /** 100 by default. */
  limit?: number
  cursor?: string
}

/** One page of sessions. `cursor` leads to the next, where there is one. */
export interface SessionList {
  sessions: SessionInfo[]
  cursor?: string
}

/** Where sessions are kept. An id is any text, NUL and lone surrogates included. */
export interface Store {
  /** The files and folders that hold it, which sandboxes must hide. The first is the main one. */
  readonly paths?: readonly string[]
  /**
   * Takes a session over, making it if it is new. Rejects with `wrong_agent` if it is another agent's,
   * and with `session_busy` while its owner lives. A dead owner is replaced at once.
   */
  claim(session: NewSession): Promise<Claim>
  /** Gives a claim up. One that is already lost changes nothing. */
  release(id: string, epoch: number): Promise<void>
  /**
   * Writes all parts in one transaction, in which each succeeds or fails alone, and gives each one's error.
   * A part with an old epoch fails with `session_lost`. With `sync`, it is on disk when this resolves.
   */
  commit(parts: readonly Commit[], options: { sync: boolean }): Promise<(Error | undefined)[]>
  info(id: string): Promise<SessionInfo | undefined>
  checkpoint(id: string): Promise<string | undefined>
  /** The first `limit` records after a `seq`, in order. */
  records(id: string, after: number, limit: number): Promise<StoredRecord[]>
  /** The latest record with this key. */
  find(id: string, key: string): Promise<StoredRecord | undefined>
  list(query: ListQuery): Promise<SessionList>
  /** Removes a claimed session for good. */
  delete(id: string, epoch: number): Promise<void>
  /** Gives up every claim. */
  close(): Promise<void>
}
