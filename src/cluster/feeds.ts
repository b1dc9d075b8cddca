import type { SessionEvent } from '../conversation/events.js'
import { digest } from '../persistence/postgres/digest.js'
import { every } from './every.js'
import { Feed } from './feed.js'
import type { Node } from './node.js'

const POLL_MS = 2000

/** The sessions that this node watches. The readers of one session share a feed. */
export class Feeds {
  readonly #feeds = new Map<string, Feed>()
  readonly #stopPolling = every(POLL_MS, () => this.#poll())
  #isClosed = false

  constructor(private readonly node: Node) {
    node.bus.on('signal', (signal) => {
      if (signal.type === 'deleted') this.#feeds.get(signal.id)?.end()
      if (signal.type === 'blocked') this.#feeds.get(signal.id)?.blocked(signal.message)
    })
  }

  async *follow(id: string, options: { after?: number; signal?: AbortSignal }): AsyncGenerator<SessionEvent> {
    if (this.#isClosed) return
    const known = this.#feeds.get(id)
    const feed = known && !known.hasEnded ? known : new Feed(this.node, id)
    this.#feeds.set(id, feed)
    feed.readers++
    try {
      yield* feed.follow(options)
    } finally {
      if (--feed.readers === 0) {
        feed.end()
        if (this.#feeds.get(id) === feed) this.#feeds.delete(id)
      }
    }
  }

  close(): void {
    this.#isClosed = true
    this.#stopPolling()
    for (const feed of this.#feeds.values()) feed.end()
  }

  async #poll(): Promise<void> {
    const feeds = [...this.#feeds]
    if (feeds.length === 0) return
    const rows = await this.node.store.db.query<{ id: string; seq: number; createdAt: number }>(
      'SELECT id, seq, created_at::float8 AS "createdAt" FROM sessions WHERE key = ANY($1)',
      feeds.map(([id]) => digest(id)),
    )
    const byId = new Map(rows.map((row) => [JSON.parse(row.id), row]))
    for (const [id, feed] of feeds) feed.polled(byId.get(id))
  }
}
