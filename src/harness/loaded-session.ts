import type { Subscription } from 'xstate'
import { bindServices, type Services } from '../actors/services.js'
import { closedError, messageOf, TurnwiseError } from '../conversation/errors.js'
import type { LogState } from '../conversation/log-state.js'
import type { Meta } from '../conversation/messages.js'
import { type CompactionReport, type LogRecord, reportOf } from '../conversation/records.js'
import { startedCalls } from '../conversation/standing.js'
import { findEnding } from '../persistence/codec.js'
import { Journal } from '../persistence/journal.js'
import type { Claim } from '../persistence/store.js'
import { type SessionSandbox, type SessionSandboxSetup, sessionSandbox } from '../sandbox/session-sandbox.js'
import { Children } from './children.js'
import { runGuarded } from './guarded.js'
import type { Host } from './host.js'
import type { ModelChoice } from './model-choice.js'
import type { Ending } from './results.js'
import { createServices } from './services.js'
import { encodeSnapshot, restoreActor, type TurnActor } from './session-actor.js'
import { Waits } from './waits.js'

export interface LoadRequest {
  id: string
  meta: Meta
  models: ModelChoice
  /** The actor of an earlier load, which the app may still hold. */
  actor?: TurnActor
  onIdle(): void
  onLost(error: TurnwiseError): void
}

/** A session while this harness owns it: its claim, its journal, its sandbox and its running machine. */
export class LoadedSession {
  readonly journal: Journal
  readonly actor: TurnActor
  readonly waits = new Waits()
  /** The report of the latest compaction that held up the session. */
  lastReport?: CompactionReport
  readonly #sandbox: SessionSandbox
  readonly #children: Children
  readonly #services: Services
  readonly #idleTimer: NodeJS.Timeout
  #watching?: Subscription
  #lastSnapshot?: string
  #stopping?: Promise<void>

  constructor(
    private readonly host: Host,
    private readonly request: LoadRequest,
    readonly claim: Claim,
    loaded: { state: LogState; checkpointIsOutdated: boolean },
    place: SessionSandboxSetup,
  ) {
    const { agent, group } = host
    this.actor = request.actor ?? restoreActor(host, loaded.state, claim.snapshot)
    this.journal = new Journal({
      ...loaded,
      id: request.id,
      epoch: claim.epoch,
      group,
      records: { ...agent.settings.records, onSkip: this.reportSkip },
      snapshot: (seq) => this.#lastSnapshot ?? encodeSnapshot(this.actor, seq),
      onCommit: (committed) => this.#publish(committed),
      onFailure: (error) =>
        error.code === 'session_lost'
          ? request.onLost(error)
          : this.#services.publish({ type: 'store.failed', error: error.message }),
    })
    this.#sandbox = host.parent?.sandbox ?? sessionSandbox(place)
    const { limits } = this.actor.getSnapshot().context.settings
    this.#children = new Children(host, {
      id: request.id,
      meta: place.meta,
      journal: this.journal,
      sandbox: this.#sandbox,
      place,
      limits,
    })
    this.#services = createServices(host, place, {
      journal: this.journal,
      sandbox: this.#sandbox,
      models: request.models,
      children: this.#children,
    })
    this.#idleTimer = setTimeout(() => this.letGoIfIdle(), host.idleMs).unref()
    this.#start()
  }

  #start(): void {
    const { actor, request, journal } = this
    bindServices(actor.system, this.#services)
    this.host.loaded.set(request.id, this)
    this.#watching = actor.subscribe({
      next: () => this.waits.recheck(),
      error: (cause) =>
        request.onLost(
          new TurnwiseError(
            'session_lost',
            `The session stopped on a fault: ${messageOf(cause)}. Open it again.`,
            { cause },
          ),
        ),
    })
    if (request.actor) actor.send({ type: 'reload', progress: journal.state.progress })
    else actor.start()
    actor.send({ type: 'resume' })
  }

  get turnState(): string {
    return this.actor.getSnapshot().value.turn
  }

  /** Nothing runs, and all is stored. */
  get isSettled(): boolean {
    const { turn, summary } = this.actor.getSnapshot().value
    return (
      (turn === 'idle' || turn === 'awaitingApproval') &&
      summary !== 'running' &&
      this.journal.stored === this.journal.state
    )
  }

  get isIdle(): boolean {
    return this.isSettled && !this.#sandbox.hasJobs()
  }

  letGoIfIdle(): void {
    if (this.isIdle) this.request.onIdle()
    else this.#idleTimer.refresh()
  }

  get isStopped(): boolean {
    return this.#stopping !== undefined
  }

  findEnding(messageId: string): Promise<Ending | undefined> {
    return findEnding((key) => this.journal.find(key), messageId)
  }

  /** Lets go of an idle session. Its actor stays as it is, for the next load. */
  unload(): Promise<void> {
    this.#stopping ??= this.#release(closedError())
    return this.#stopping
  }

  /** Stops resumably, once started tools have ended or had `graceMs`. */
  stop(error: TurnwiseError, graceMs = 0): Promise<void> {
    this.#stopping ??= Promise.all([this.#drain(graceMs), this.#children.stop(error, graceMs)]).then(() =>
      this.#release(error),
    )
    return this.#stopping
  }

  async #drain(graceMs: number): Promise<void> {
    const { actor, journal } = this
    if (actor.getSnapshot().status !== 'active') return
    actor.send({ type: 'close' })
    if (this.turnState === 'closing') {
      let timer: NodeJS.Timeout | undefined
      await Promise.race([
        this.waits.until(() => startedCalls(journal.state.progress.turn).length === 0 || undefined),
        new Promise((resolve) => (timer = setTimeout(resolve, graceMs))),
      ])
      clearTimeout(timer)
    }
    // A snapshot taken after `stop` would restore as stopped.
    this.#lastSnapshot = encodeSnapshot(actor, journal.state.seq)
    actor.stop()
  }

  async #release(error: TurnwiseError): Promise<void> {
    const { host, request, claim } = this
    clearTimeout(this.#idleTimer)
    this.#watching?.unsubscribe()
    this.#services.calls.abortAll(error)
    this.#services.trace?.close()
    // Each of these fails only where the session is in the same state as after a crash, which the next owner handles.
    await Promise.allSettled([this.journal.close(), host.parent ?? this.#sandbox.close()])
    this.waits.fail(error)
    bindServices(this.actor.system, undefined)
    await host.store.release(request.id, claim.epoch).catch(() => {})
    host.loaded.delete(request.id)
  }

  #publish(records: readonly LogRecord[]): void {
    const { hub, agent } = this.host
    if (!this.isStopped) this.#idleTimer.refresh()
    for (const record of records) {
      hub.publish({ ...record, sessionId: this.request.id })
      this.#children.cancelIfAbandoned(record)
      if (record.type !== 'compaction.ended') continue
      if (record.reason !== 'background') this.lastReport = reportOf(record)
      runGuarded(() => agent.settings.compaction.onCompact?.(reportOf(record)))
    }
    this.waits.recheck()
  }

  readonly reportSkip = (record: number, error: string): void => {
    const warning = `Record ${record} of session ${JSON.stringify(this.request.id)} was skipped: ${error}`
    process.emitWarning(warning, 'TurnwiseWarning')
    this.#services.publish({ type: 'record.skipped', record, error })
  }
}
