import { EventEmitter, once } from 'node:events'
import { TurnwiseError } from '../conversation/errors.js'
import type { Content } from '../conversation/messages.js'
import { isUnanswered } from '../conversation/standing.js'
import type { SendOptions, SessionHandle, Submission } from '../harness/types.js'

/** How soon a stream notices a session that another process has made. */
const POLL_MS = 1000

/** Takes messages in: it bounds each session's queue, and wakes the streams that wait for a new session. */
export class Intake {
  /** By session, the messages that are on their way to disk, and so in no queue yet. */
  readonly #arriving = new Map<string, number>()
  readonly #sessions = new EventEmitter().setMaxListeners(0)

  constructor(private readonly mostQueued: number) {}

  async submit(session: SessionHandle, content: Content, options: SendOptions): Promise<Submission> {
    this.#sessions.emit(`session ${session.id}`)
    const ahead = this.#count(session.id, 1) - 1
    try {
      const { progress } = (await session.state()).view
      const isRepeat = options.id !== undefined && isUnanswered(progress, options.id)
      if (!isRepeat && progress.queue.length + ahead >= this.mostQueued)
        throw new TurnwiseError(
          'queue_full',
          `${this.mostQueued} messages are queued already. Wait until some are answered.`,
        )
      return await session.submit(content, options)
    } finally {
      this.#count(session.id, -1)
    }
  }

  /** Resolves when the session may have been made, or on `signal`. */
  async nextChance(id: string, signal: AbortSignal): Promise<void> {
    const timer = setTimeout(() => this.#sessions.emit(`session ${id}`), POLL_MS)
    await once(this.#sessions, `session ${id}`, { signal }).catch(() => {})
    clearTimeout(timer)
  }

  #count(id: string, change: number): number {
    const count = (this.#arriving.get(id) ?? 0) + change
    if (count > 0) this.#arriving.set(id, count)
    else this.#arriving.delete(id)
    return count
  }
}
