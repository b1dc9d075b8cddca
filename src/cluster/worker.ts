import { codeOf, type ErrorCode, messageOf } from '../conversation/errors.js'
import { batched } from './batched.js'
import { every } from './every.js'
import type { Job } from './jobs.js'
import type { Node } from './node.js'
import { Shift } from './shift.js'

const POLL_MS = 500
const HEARTBEAT_MS = 2000
const SWEEP_MS = 10_000
/** So few fit the socket's buffer, and the server never holds their locks while it waits for a frozen reader. */
const MOST_JOBS_AT_ONCE = 50

/** Seconds until the next job of a session whose shift ended so. Any other end needs a person, and is reported. */
const RETRY_SECONDS: Partial<Record<ErrorCode, number>> = {
  closed: 0,
  session_lost: 0,
  session_not_found: 0,
  session_busy: 1,
  store_failed: 1,
}
const BLOCKED_RETRY_SECONDS = 5

/** Takes jobs up to its concurrency, and keeps their heartbeats going while their shifts last. */
export class Worker {
  readonly #shifts = new Map<Shift, Promise<void>>()
  readonly #latest = new Map<string, Shift>()
  readonly #timers: (() => void)[]
  #isStopping = false

  constructor(
    private readonly node: Node,
    private readonly concurrency: number,
  ) {
    node.bus.on('signal', ({ type, id }) => {
      if (type !== 'posted') return
      const shift = this.#latest.get(id)
      if (shift) shift.wake(true)
      else void this.#fill()
    })
    this.#timers = [
      every(POLL_MS, () => this.#fill()),
      every(HEARTBEAT_MS, () => this.#beat()),
      every(HEARTBEAT_MS, () => this.#lookForMail()),
      every(SWEEP_MS, () => this.#sweep()),
    ]
    void this.#fill()
    this.#sweep().catch(() => {})
  }

  /** Takes no more jobs, and hands each session on as soon as the harness has stopped it. */
  async stop(): Promise<void> {
    this.#isStopping = true
    await this.#fill()
    await Promise.all(this.#shifts.values())
    for (const stop of this.#timers) stop()
  }

  readonly #fill = batched<void>(async () => {
    const room = Math.min(MOST_JOBS_AT_ONCE, this.concurrency - this.#shifts.size)
    if (this.#isStopping || room <= 0) return
    const jobs = await this.node.jobs.take(room).catch(() => [])
    if (jobs.length === room) void this.#fill()
    for (const job of jobs) {
      const shift = new Shift(this.node, job)
      this.#shifts.set(shift, this.#run(shift))
    }
  })

  async #run(shift: Shift): Promise<void> {
    const { id, job } = shift
    const former = this.#latest.get(id)
    this.#latest.set(id, shift)
    former?.lose()
    await (former && this.#shifts.get(former))
    // Where the database is away, the job is left to expire and to be taken again.
    await shift
      .run()
      .catch((error) => this.#passOn(job, error))
      .then(() => this.node.jobs.remove(job))
      .then(() => this.#isStopping && this.node.bus.signal({ type: 'posted', id }))
      .catch(() => {})
    this.#shifts.delete(shift)
    if (this.#latest.get(id) === shift) this.#latest.delete(id)
    void this.#fill()
  }

  #passOn({ sessionId }: Job, error: unknown): Promise<void> {
    const code = codeOf(error) ?? 'invalid_option'
    const afterSeconds = RETRY_SECONDS[code]
    if (afterSeconds === undefined) {
      const message = `${messageOf(error)} What was sent is kept, and runs once a node can open the session.`
      process.emitWarning(message, 'TurnwiseWarning')
      this.node.bus.signal({ type: 'blocked', id: sessionId, code, message })
    }
    return this.node.jobs.add({ sessionId, afterSeconds: afterSeconds ?? BLOCKED_RETRY_SECONDS })
  }

  async #beat(): Promise<void> {
    const shifts = [...this.#shifts.keys()]
    if (shifts.length === 0) return
    const lost = new Set(await this.node.jobs.beat(shifts.map(({ job }) => job)))
    for (const shift of shifts) if (lost.has(shift.job)) shift.lose()
  }

  /** Stands in for signals that were lost, and notices the end of a session's last background command. */
  async #lookForMail(): Promise<void> {
    if (this.#latest.size === 0) return
    const withMail = new Set(await this.node.inbox.withCommands([...this.#latest.keys()]))
    for (const [id, shift] of this.#latest) shift.wake(withMail.has(id))
  }

  async #sweep(): Promise<void> {
    const { inbox, jobs, host } = this.node
    await Promise.all((await inbox.sweep(host.agent.name)).map((sessionId) => jobs.add({ sessionId })))
  }
}
