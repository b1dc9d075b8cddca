import { closedError, TurnwiseError } from '../conversation/errors.js'
import type { CompactionReport } from '../conversation/records.js'
import { isStoreFailure } from '../persistence/postgres/database.js'
import type { Command } from './commands.js'
import { every } from './every.js'
import type { Node } from './node.js'

const POLL_MS = 5000

interface Waiter {
  isStale: boolean
  error?: Error
  wake?(): void
}

/** Sends commands to whichever node owns a session, and waits for what comes of them. */
export class PostOffice {
  readonly #waiters = new Map<string, Set<Waiter>>()
  readonly #stopPolling = every(POLL_MS, () => this.#wakeAll())

  constructor(private readonly node: Node) {
    node.bus.on('connected', () => this.#wakeAll())
    node.bus.on('signal', (signal) => {
      if (signal.type === 'blocked') this.#wake(signal.id, new TurnwiseError(signal.code, signal.message))
      if (signal.type === 'changed' || signal.type === 'deleted') this.#wake(signal.id)
    })
  }

  /** Resolves to the command's number once it is on disk. */
  async post(id: string, command: Command): Promise<string> {
    this.node.host.checkOpen()
    const number = await this.node.inbox.post(id, command)
    // The job comes second, so whoever takes it finds the command. If it fails, a sweep adds it.
    await this.summon(id).catch(() => {})
    return number
  }

  /** Has a worker look at the session. */
  async summon(id: string): Promise<void> {
    await this.node.jobs.add({ sessionId: id })
    this.node.bus.signal({ type: 'posted', id })
  }

  /** Resolves once the owner has done a command, or the session is gone, and rejects as the owner did. */
  async done(id: string, number: string): Promise<CompactionReport | undefined> {
    const { reply } = await this.until(id, () => this.node.inbox.outcome(id, number))
    if (reply && 'error' in reply) throw new TurnwiseError(reply.error.code, reply.error.message)
    return reply?.report
  }

  /** Resolves to the first value of `read` that is not `undefined`. It waits out an absent database. */
  async until<Value>(id: string, read: () => Promise<Value | undefined>): Promise<Value> {
    const waiter: Waiter = { isStale: true }
    const waiters = this.#waiters.get(id) ?? new Set()
    this.#waiters.set(id, waiters.add(waiter))
    try {
      for (;;) {
        this.node.host.checkOpen()
        waiter.isStale = false
        const value = await read().catch((error) =>
          isStoreFailure(error) ? undefined : Promise.reject(error),
        )
        if (value !== undefined) return value
        if (!waiter.isStale) await new Promise<void>((resolve) => (waiter.wake = resolve))
        if (waiter.error) throw waiter.error
      }
    } finally {
      waiters.delete(waiter)
      if (waiters.size === 0) this.#waiters.delete(id)
    }
  }

  close(): void {
    this.#stopPolling()
    this.#wakeAll(closedError())
  }

  #wakeAll(error?: Error): void {
    for (const id of this.#waiters.keys()) this.#wake(id, error)
  }

  #wake(id: string, error?: Error): void {
    for (const waiter of this.#waiters.get(id) ?? []) {
      waiter.isStale = true
      waiter.error ??= error
      waiter.wake?.()
    }
  }
}
