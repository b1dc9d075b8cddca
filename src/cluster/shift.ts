import { setTimeout as sleep } from 'node:timers/promises'
import { closedError, codeOf, type ErrorCode, messageOf } from '../conversation/errors.js'
import type { LoadedSession } from '../harness/loaded-session.js'
import type { Session } from '../harness/types.js'
import { isStoreFailure } from '../persistence/postgres/database.js'
import { sessionLost } from '../persistence/store-errors.js'
import { apply, needsFirstTry, runsBeside } from './apply.js'
import type { Posted, Reply } from './commands.js'
import type { Job } from './jobs.js'
import type { Node } from './node.js'
import type { Holding } from './worker-store.js'
import { WorkspaceGuard } from './workspace-guard.js'

const RETRY_MS = 250
/** These say nothing against the command, so it stays in the inbox. */
const PASSING: ErrorCode[] = ['store_failed', 'closed', 'session_lost', 'session_not_found', 'queue_full']

/** One job's work: owns the session, feeds it from its inbox, and lets it go once nothing runs, summaries included. */
export class Shift {
  readonly id: string
  /** Commands that run beside the others, and whether each still does. */
  readonly #beside = new Map<string, boolean>()
  #loaded?: LoadedSession
  #hasMail = false
  #isLost = false

  constructor(
    private readonly node: Node,
    readonly job: Job,
  ) {
    this.id = job.sessionId
  }

  /** Looks again at whether it is done and, with `hasMail`, at the inbox. */
  wake(hasMail: boolean): void {
    this.#hasMail ||= hasMail
    this.#loaded?.waits.recheck()
  }

  /** Its job has passed to another worker. */
  lose(): void {
    this.#isLost = true
    if (this.#loaded && !this.#loaded.isStopped) void this.node.sessions.end(this.id, sessionLost(this.id))
  }

  async run(): Promise<void> {
    const { store, inbox, jobs, harness, host, sessions } = this.node
    const { id } = this
    const [info, commands] = await Promise.all([store.info(id), inbox.pending(id)])
    if (!info || (info.status !== 'running' && commands.length === 0)) return
    const holding: Holding = { id, fence: jobs.fence(this.job) }
    const letGo = store.hold(holding)
    try {
      if (asksToDelete(commands)) return await harness.delete(id)
      holding.workspace = await WorkspaceGuard.check(store.db, host, info)
      const session = await harness.open(id)
      this.#loaded = host.loaded.get(id)
      if (!this.#loaded || this.#isLost) throw sessionLost(id)
      await this.#work(session, this.#loaded, commands)
    } finally {
      await sessions.end(id, closedError())
      host.hub.forget(id)
      letGo()
    }
  }

  async #work(session: Session, loaded: LoadedSession, first: Posted[]): Promise<void> {
    const isDone = () => loaded.isIdle && ![...this.#beside.values()].includes(true)
    // A former owner may have gone on with the first commands since they were read, unless they are all messages.
    let known = first.some(({ command }) => needsFirstTry(command)) ? undefined : first
    do {
      try {
        if (!known) this.#hasMail = false
        const commands = known ?? (await this.node.inbox.pending(this.id))
        known = undefined
        if (asksToDelete(commands)) return await this.node.harness.delete(this.id)
        await this.#applyAll(session, loaded, commands)
      } catch (error) {
        // The session outlasts an absent database, and so do the tools that it has started.
        if (!isStoreFailure(error)) throw error
        this.#hasMail = true
        await sleep(RETRY_MS)
      }
      await loaded.waits.until(() => this.#hasMail || isDone() || undefined)
    } while (this.#hasMail)
  }

  async #applyAll(session: Session, loaded: LoadedSession, commands: Posted[]): Promise<void> {
    const { inbox, store, bus } = this.node
    let isFull = false
    for (const { number, command, firstTry: earlier } of commands) {
      if (this.#beside.has(number) || (isFull && (command.type === 'message' || command.type === 'settle')))
        continue
      const held = { id: this.id, epoch: loaded.claim.epoch, number }
      const firstTry = earlier ?? {
        seq: loaded.journal.stored.seq,
        turnId: loaded.journal.state.progress.turn?.id,
      }
      if (!earlier && needsFirstTry(command)) await inbox.begin(held, firstTry)
      const finished = apply(command, { session, loaded, store, firstTry, isRepeat: !!earlier })
        .then((report) => report && { report }, toReply)
        .then((reply) => inbox.finish(held, reply))
        .then(() => bus.signal({ type: 'changed', id: this.id }))
      if (runsBeside(command)) this.#watch(number, finished)
      else
        await finished.catch((error) => {
          if (error.code !== 'queue_full') throw error
          isFull = true
        })
    }
  }

  /** One that fails is still in the inbox, where a later look finds it. */
  #watch(number: string, finished: Promise<void>): void {
    this.#beside.set(number, true)
    finished
      .then(
        () => this.#beside.set(number, false),
        () => this.#beside.delete(number),
      )
      .then(() => this.wake(false))
  }
}

const asksToDelete = (commands: Posted[]): boolean =>
  commands.some(({ command }) => command.type === 'delete')

function toReply(error: unknown): Reply {
  const code = codeOf(error) ?? 'invalid_input'
  if (PASSING.includes(code)) throw error
  return { error: { code, message: messageOf(error) } }
}
