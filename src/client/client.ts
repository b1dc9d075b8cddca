import type { ForkOptions } from '../harness/types.js'
import type { ListQuery, SessionInfo, SessionList } from '../persistence/store.js'
import { pathOf, RemoteSession } from './remote-session.js'
import { type ClientOptions, Transport } from './transport.js'

/** The sessions of one server. */
export interface Client {
  /** Makes no request, and the session need not exist yet. Each call gives a new object, to `close` when done. */
  session(id: string): RemoteSession
  /** The sessions that the caller may read, newest first. */
  list(query?: Pick<ListQuery, 'status' | 'parent' | 'limit' | 'cursor'>): Promise<SessionList>
  /** Branches after an ended turn. */
  fork(id: string, options?: ForkOptions): Promise<RemoteSession>
  /** Removes a session for good. */
  delete(id: string): Promise<void>
}

/** A client of `turnwise serve` or of a mounted handler, for browsers and Node. */
export function createClient(options: ClientOptions): Client {
  if (typeof options?.url !== 'string') throw new TypeError('createClient: give the server as { url }.')
  const transport = new Transport(options)
  const session = (id: string) => new RemoteSession(transport, id)
  return {
    session,
    list: (query) => transport.retrying('/sessions', { query }),
    async fork(id, body = {}) {
      return session((await transport.once<SessionInfo>(`${pathOf(id)}/fork`, { method: 'POST', body })).id)
    },
    async delete(id) {
      await transport.once(pathOf(id), { method: 'DELETE' })
    },
  }
}
