import { endsDraft, type SessionEvent } from '../conversation/events.js'
import { EventHub } from '../harness/event-hub.js'
import { followEvents } from '../harness/follow.js'
import { Waits } from '../harness/waits.js'
import { readBatches } from '../persistence/codec.js'
import type { SessionInfo } from '../persistence/store.js'
import type { Update } from './bus.js'
import type { Node } from './node.js'

const ASK_AGAIN_MS = 500

/** One session's events on a node that watches it, in the order in which its owner published them. */
export class Feed {
  readers = 0
  readonly #hub = new EventHub()
  readonly #waits = new Waits()
  readonly #started: Promise<void>
  #line: Promise<unknown>
  #atStart?: SessionInfo
  /** The latest record that it has published. */
  #seq = 0
  /** Live events from before this record belong to a reply that is over, or come from a former owner. */
  #liveFrom = 0
  #polledSeq = 0
  #askedAt = 0
  #hasEnded = false

  constructor(
    private readonly node: Node,
    private readonly id: string,
  ) {
    this.#started = this.#start()
    this.#line = this.#started.catch(() => this.end())
  }

  get hasEnded(): boolean {
    return this.#hasEnded
  }

  async *follow({
    after = 0,
    signal,
  }: {
    after?: number
    signal?: AbortSignal
  }): AsyncGenerator<SessionEvent> {
    const { store } = this.node
    await this.#started
    // A reader that got ahead of the feed would be sent the text of a reply that it has seen end.
    const start = after > this.#seq ? Math.min(after, (await store.info(this.id))?.seq ?? 0) : 0
    await this.#waits.until(() => this.#hasEnded || this.#seq >= start || undefined)
    const records = (id: string, from: number, limit: number) =>
      store.records(id, from, Math.max(0, Math.min(limit, this.#seq - from)))
    yield* followEvents({ store: { records }, hub: this.#hub }, this.id, { after, signal })
  }

  /** Makes up for lost updates. It goes by the poll before, so as not to overtake updates that are on their way. */
  polled(now: Pick<SessionInfo, 'seq' | 'createdAt'> | undefined): void {
    if (!this.#atStart) return
    if (now?.createdAt !== this.#atStart.createdAt) this.end()
    else this.#take({ seq: this.#polledSeq })
    this.#polledSeq = now?.seq ?? 0
  }

  blocked(error: string): void {
    this.#hub.publish({ type: 'store.failed', error, sessionId: this.id, turnId: '' })
  }

  end(): void {
    if (this.#hasEnded) return
    this.#hasEnded = true
    this.node.bus.unlisten(this.id)
    this.#hub.close()
    this.#waits.recheck()
  }

  async #start(): Promise<void> {
    await this.node.bus.listen(this.id, (update) => this.#take(update))
    this.#atStart = await this.node.store.info(this.id)
    if (!this.#atStart) return this.end()
    this.#seq = this.#liveFrom = this.#atStart.seq
    if (this.#atStart.status === 'running') this.#askForDraft()
  }

  #take(update: Update): void {
    // What fails to be read is read again at the next update or poll.
    this.#line = this.#line.then(() => this.#publish(update)).catch(() => {})
  }

  async #publish({ seq, event }: Update): Promise<void> {
    if (this.#hasEnded) return
    const sessionId = this.id
    for await (const records of readBatches(this.node.store, sessionId, this.#seq, seq)) {
      for (const record of records) {
        const stored = { ...record, sessionId }
        this.#seq = record.seq
        if (endsDraft(stored)) this.#liveFrom = record.seq
        this.#hub.publish(stored)
      }
    }
    this.#waits.recheck()
    if (!event || seq < this.#liveFrom) return
    if (event.type === 'text.delta' && event.offset > this.#hub.draftOf(sessionId).length) this.#askForDraft()
    else this.#hub.publish({ ...event, sessionId })
  }

  #askForDraft(): void {
    if (Date.now() - this.#askedAt < ASK_AGAIN_MS) return
    this.#askedAt = Date.now()
    this.node.bus.signal({ type: 'watched', id: this.id })
  }
}
