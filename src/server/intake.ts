import { EventEmitter, once } from 'node:events'
import type { Content } from '../conversation/messages.js'
import { isUnanswered } from '../conversation/standing.js'
import { queueFull } from '../harness/inputs.js'
import type { SendOptions, SessionHandle, Submission } from '../harness/types.js'

/** How soon a stream notices a session that another process has made. */
const POLL_MS = 1000

/** Takes messages in: it bounds each session's queue, and wakes the streams that wait for a new session. */
export class Intake {
  /** By session, the messages that are on their way to disk, and so in no queue yet. */
  readonly #arriving = new Map<string, Set<SendOptions>>()
  readonly #sessions = new EventEmitter().setMaxListeners(0)

  constructor(private readonly mostQueued: number) {}

  async submit(session: SessionHandle, content: Content, options: SendOptions): Promise<Submission> {
    this.#sessions.emit(`session ${session.id}`)
    const arriving = this.#arriving.get(session.id) ?? new Set()
    const ahead = [...arriving].map(({ id }) => id ?? Symbol())
    this.#arriving.set(session.id, arriving.add(options))
    try {
      const { progress } = (await session.state()).view
      const waiting = new Set([...ahead, ...progress.queue.map(({ id }) => id)])
      const { id } = options
      const isRepeat = id !== undefined && (waiting.has(id) || isUnanswered(progress, id))
      if (!isRepeat && waiting.size >= this.mostQueued) throw queueFull(this.mostQueued)
      return await session.submit(content, options)
    } finally {
      if (arriving.delete(options) && arriving.size === 0) this.#arriving.delete(session.id)
    }
  }

  /** Resolves when the session may have been made, or on `signal`. */
  async nextChance(id: string, signal: AbortSignal): Promise<void> {
    const timer = setTimeout(() => this.#sessions.emit(`session ${id}`), POLL_MS)
    await once(this.#sessions, `session ${id}`, { signal }).catch(() => {})
    clearTimeout(timer)
  }
}
