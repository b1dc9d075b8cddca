import { EventEmitter } from 'node:events'
import type { ErrorCode } from '../conversation/errors.js'
import type { LiveEvent } from '../conversation/events.js'
import type { Database } from '../persistence/postgres/database.js'
import { digest } from '../persistence/postgres/digest.js'
import { Line } from '../persistence/postgres/line.js'
import { batched } from './batched.js'

/** What every node hears about a session. */
export type Signal = { id: string } & (
  | { type: 'posted' }
  /** A command is done, or a turn has ended or waits. */
  | { type: 'changed' }
  /** A node asks for the reply so far. */
  | { type: 'watched' }
  | { type: 'blocked'; code: ErrorCode; message: string }
  | { type: 'deleted' }
)

/** What a session's watchers hear: its log has reached `seq`, and then `event` happened. */
export interface Update {
  seq: number
  event?: LiveEvent & { turnId: string }
}

/** A notification holds under 8,000 bytes. */
const FRAGMENT_CHARS = 7900

/**
 * Tells other nodes what happened, by NOTIFY. It may lose a message, so those who listen also poll.
 * It notifies apart from commits, since NOTIFY takes a lock that would make their fsyncs take turns.
 */
export class Bus extends EventEmitter<{ signal: [Signal]; connected: [] }> {
  readonly #line: Line
  readonly #everyone: string
  readonly #channels = new Map<string, (message: never) => void>()
  #fragments = ''
  #lastSent?: Promise<unknown>

  constructor(private readonly db: Database) {
    super()
    this.#everyone = `${db.address.schema}_signals`
    this.#channels.set(this.#everyone, (signal: Signal) => this.emit('signal', signal))
    this.#line = new Line(db, async (client) => {
      client.on('notification', ({ channel, payload = '' }) => this.#receive(channel, payload))
      await client.query([...this.#channels.keys()].map((channel) => `LISTEN "${channel}"`).join(';'))
      this.emit('connected')
    })
  }

  async connect(): Promise<void> {
    await this.#line.connected()
  }

  signal(signal: Signal): void {
    this.#lastSent = this.#send([this.#everyone, signal]).catch(() => {})
  }

  update(id: string, update: Update): void {
    this.#lastSent = this.#send([this.#channelOf(id), update]).catch(() => {})
  }

  /** Resolves once the server listens. A session has one listener on a node. */
  listen(id: string, listener: (update: Update) => void): Promise<void> {
    this.#channels.set(this.#channelOf(id), listener)
    return this.#run(`LISTEN "${this.#channelOf(id)}"`)
  }

  unlisten(id: string): void {
    this.#channels.delete(this.#channelOf(id))
    this.#run(`UNLISTEN "${this.#channelOf(id)}"`).catch(() => {})
  }

  async close(): Promise<void> {
    await this.#lastSent
    await this.#line.close()
  }

  #channelOf(id: string): string {
    return `${this.db.address.schema}_${digest(id)}`
  }

  readonly #run = batched<string>(async (statements) => {
    const client = await this.#line.connected()
    await client.query(statements.join(';')).catch((error) => Promise.reject(this.db.failed(error)))
  })

  readonly #send = batched<[channel: string, message: Signal | Update]>(async (sent) => {
    const byChannel = new Map<string, unknown[]>()
    for (const [channel, message] of sent)
      byChannel.get(channel)?.push(message) ?? byChannel.set(channel, [message])
    const channels: string[] = []
    const payloads: string[] = []
    for (const [channel, messages] of byChannel) {
      const text = `${Buffer.from(JSON.stringify(messages)).toString('base64')}.`
      // The offset also keeps the server from dropping a fragment that equals an earlier one.
      for (let offset = 0; offset < text.length; offset += FRAGMENT_CHARS) {
        channels.push(channel)
        payloads.push(`${offset} ${text.slice(offset, offset + FRAGMENT_CHARS)}`)
      }
    }
    const sql =
      'SELECT count(pg_notify(channel, payload)) FROM unnest($1::text[], $2::text[]) sent (channel, payload)'
    await this.db.query(sql, channels, payloads)
  })

  /** The notifications of one statement arrive together and in order. */
  #receive(channel: string, payload: string): void {
    const [offset, text = ''] = payload.split(' ')
    this.#fragments = offset === '0' ? text : this.#fragments + text
    if (!text.endsWith('.')) return
    for (const message of JSON.parse(Buffer.from(this.#fragments.slice(0, -1), 'base64').toString()))
      this.#channels.get(channel)?.(message as never)
  }
}
