import { Observable } from 'rxjs'
import type { SessionEvent, StoredEvent } from '../conversation/events.js'
import type { Content, Message } from '../conversation/messages.js'
import type { CompactionReport, TurnResult } from '../conversation/records.js'
import type { TranscriptPage } from '../conversation/transcript.js'
import type { ViewStore } from '../conversation/view-store.js'
import type { SendOptions, SessionState, Submission } from '../harness/types.js'
import { Mirror } from './mirror.js'
import { type Receipt, toSegment } from './protocol.js'
import { followStream } from './stream.js'
import type { Call, Transport } from './transport.js'

export const pathOf = (id: string): string => `/sessions/${toSegment(id)}`

/** `crypto.randomUUID` is missing from pages that are served without TLS. */
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join('-')

/** A session on a server, with the methods of a local one. Its first message makes it. */
export class RemoteSession {
  /** Live events. It completes on `close()`, and fails if the server refuses the stream. */
  readonly events$ = new Observable<SessionEvent>((subscriber) => this.#watch().events.subscribe(subscriber))
  readonly #transport: Transport
  readonly #path: string
  readonly #closing = new AbortController()
  #mirror?: Mirror

  constructor(
    transport: Transport,
    readonly id: string,
  ) {
    this.#transport = transport
    this.#path = pathOf(id)
  }

  /** The state for a UI, in `view.getSnapshot().context`. Its first use opens the event stream. */
  get view(): ViewStore {
    return this.#watch().view
  }

  /** A store that says whether `view` is current. */
  get connection(): Mirror['connection'] {
    return this.#watch().connection
  }

  /** Resolves to the result of the message's turn, through restarts of the server. */
  send(content: Content, { id = randomId(), mode }: SendOptions = {}): Promise<TurnResult> {
    return this.#result('/messages', { content, id, mode })
  }

  /** Resolves once the message is on the server's disk. */
  submit(content: Content, { id = randomId(), mode }: SendOptions = {}): Promise<Submission> {
    return this.#submit('/messages', { content, id, mode }, { create: false })
  }

  approve(callId: string): Promise<TurnResult> {
    return this.#result('/approvals', { callId, approved: true })
  }

  deny(callId: string, reason?: string): Promise<TurnResult> {
    return this.#result('/approvals', { callId, approved: false, reason })
  }

  /** As `approve` or `deny`, but resolves once the answer is on the server's disk. */
  answer(callId: string, answer: { approved: boolean; reason?: string }): Promise<Submission> {
    return this.#submit('/approvals', { callId, ...answer })
  }

  /** It is not tried again, since a second one could end the next turn. */
  async cancel(options: { id?: string } = {}): Promise<void> {
    await this.#transport.once(`${this.#path}/cancel`, { method: 'POST', body: options })
  }

  compact(): Promise<CompactionReport> {
    return this.#transport.once(`${this.#path}/compact`, { method: 'POST', body: {} })
  }

  async compactNext(): Promise<void> {
    await this.#call('/compact', { method: 'POST', body: { when: 'next' } })
  }

  state(): Promise<SessionState> {
    return this.#call('/state')
  }

  async context(query: { at?: number } = {}): Promise<Message[]> {
    return (await this.#call<{ messages: Message[] }>('/context', { query })).messages
  }

  transcriptPage(query: { after?: number; limit?: number } = {}): Promise<TranscriptPage> {
    return this.#call('/transcript', { query })
  }

  async transcript(): Promise<Message[]> {
    const messages: Message[] = []
    for (let after: number | undefined = 0; after !== undefined; ) {
      const page = await this.transcriptPage({ after, limit: 1000 })
      messages.push(...page.messages)
      after = page.next
    }
    return messages
  }

  /** Stored events after a `seq`: all of them, or the first `limit`. */
  async records({ after = 0, limit = Infinity } = {}): Promise<StoredEvent[]> {
    const all: StoredEvent[] = []
    while (all.length < limit) {
      const query = { after: after + all.length, limit: Math.min(5000, limit - all.length) }
      const { records } = await this.#call<{ records: StoredEvent[] }>('/records', { query })
      all.push(...records)
      if (records.length < query.limit) break
    }
    return all
  }

  /** Stored events after a `seq`, then the reply so far, then live events, on a stream of its own. */
  events({ after, signal }: { after?: number; signal?: AbortSignal } = {}): AsyncIterable<SessionEvent> {
    const closed = this.#closing.signal
    return followStream(this.#transport, this.#path, {
      after,
      signal: signal ? AbortSignal.any([signal, closed]) : closed,
    })
  }

  /** Ends this object's streams. The turn goes on, and so do requests. */
  close(): void {
    this.#closing.abort()
  }

  #watch(): Mirror {
    this.#mirror ??= new Mirror(this.#transport, this.#path, this.#closing.signal)
    return this.#mirror
  }

  #call<Answer>(route: string, call?: Call): Promise<Answer> {
    return this.#transport.retrying(this.#path + route, call)
  }

  /** As on a local session, a watcher sees all that comes of a post, and has seen a result before it resolves. */
  async #post(route: string, body: object): Promise<Receipt> {
    await this.#mirror?.reached(0)
    const receipt = await this.#call<Receipt>(route, { method: 'POST', body })
    await this.#mirror?.reached(receipt.seq ?? 0)
    return receipt
  }

  async #result(route: string, body: object): Promise<TurnResult> {
    return (await this.#post(route, { ...body, wait: true })).result as TurnResult
  }

  /** The result costs a request that stays open, so it is asked for only if it is read. */
  async #submit(route: string, body: object, onRepeat?: object): Promise<Submission> {
    const { id } = await this.#post(route, body)
    const ask = () => this.#result(route, { ...body, ...onRepeat })
    let result: Promise<TurnResult> | undefined
    return {
      id,
      get result() {
        result ??= ask()
        return result
      },
    }
  }
}
