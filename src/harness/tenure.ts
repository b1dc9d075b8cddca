import type { TurnwiseError } from '../conversation/errors.js'
import type { LogState } from '../conversation/log-state.js'
import type { Meta } from '../conversation/messages.js'
import { sessionNotFound } from '../persistence/store-errors.js'
import type { Listener } from './event-hub.js'
import type { Host } from './host.js'
import { loadSession } from './load-session.js'
import type { LoadedSession } from './loaded-session.js'
import { ModelChoice } from './model-choice.js'
import type { TurnActor } from './session-actor.js'

interface Follower extends Listener {
  /** Another owner may have added to the log while the session was unloaded. */
  reloaded(state: LogState): void
}

/** Loads a session when it is needed and lets it go when it is idle. Calls on it run one by one, in the order made. */
export class Tenure {
  readonly models: ModelChoice
  actor?: TurnActor
  /** Why this can never load again. */
  ended?: TurnwiseError
  #follower?: Follower
  #stopFollowing?: () => void
  #loaded?: LoadedSession
  #line: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly host: Host,
    readonly id: string,
    private readonly meta: Meta,
  ) {
    this.models = new ModelChoice(host.agent)
  }

  /** Runs `work` on the loaded session. To wait without holding up later calls, return the promise inside an object. */
  use<Result>(work: (loaded: LoadedSession) => Result | Promise<Result>): Promise<Result> {
    return this.#inLine(async () => {
      this.checkUsable()
      const loaded = this.#loaded ?? (await this.#load())
      this.checkUsable()
      return work(loaded)
    })
  }

  /** Stops the session for good in this harness. Calls that are pending reject with `error`. */
  async end(error: TurnwiseError, graceMs?: number): Promise<void> {
    this.ended ??= error
    const stopping = this.#loaded?.stop(error, graceMs)
    await this.#inLine(() => stopping ?? this.#loaded?.stop(error, graceMs))
    this.#loaded = undefined
    this.#stopFollowing?.()
    this.actor?.stop()
  }

  /** The hub hears for the follower only while the session is loaded, so it keeps no idle session alive. */
  follow(follower: Follower): void {
    this.#follower = follower
    if (!this.#loaded || this.#loaded.isStopped) return
    follower.reloaded(this.#loaded.journal.stored)
    this.#stopFollowing = this.host.hub.listen(this.id, follower)
  }

  checkUsable(): void {
    if (this.ended) throw this.ended
    this.host.checkOpen()
  }

  async #load(): Promise<LoadedSession> {
    const { host, id, meta, models, actor } = this
    // A session that was deleted while it was unloaded must not come back empty.
    if (actor && !(await host.store.info(id))) throw sessionNotFound(id)
    const onIdle = () => void this.#inLine(() => this.#unload())
    const onLost = (error: TurnwiseError) => void this.end(error)
    const loaded = await loadSession(host, { id, meta, models, actor, onIdle, onLost })
    this.#loaded = loaded
    this.actor = loaded.actor
    if (this.#follower) this.follow(this.#follower)
    return loaded
  }

  async #unload(): Promise<void> {
    const loaded = this.#loaded
    if (!loaded?.isIdle || this.ended) return
    this.#stopFollowing?.()
    await loaded.unload()
    this.#loaded = undefined
  }

  #inLine<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#line.then(work)
    this.#line = result.then(ignore, ignore)
    return result
  }
}

const ignore = (): void => {}
