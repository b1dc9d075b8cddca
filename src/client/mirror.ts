import { createStore } from '@xstate/store'
import { Subject } from 'rxjs'
import type { SessionEvent } from '../conversation/events.js'
import { EMPTY_LOG } from '../conversation/log-state.js'
import { viewOf } from '../conversation/view.js'
import { createViewStore } from '../conversation/view-store.js'
import type { SessionState } from '../harness/types.js'
import { HttpError } from './protocol.js'
import { followStream } from './stream.js'
import { backOff, isPassing, type Transport } from './transport.js'

/** Whether a remote session's `view` is current. `error` says why it has `'failed'`, which is final. */
export interface Connection {
  status: 'connecting' | 'live' | 'reconnecting' | 'failed' | 'closed'
  error?: Error
}

const EMPTY_VIEW = viewOf(EMPTY_LOG, '')

const hasCode = (error: unknown, ...codes: string[]) =>
  error instanceof HttpError && codes.includes(error.code)

/** A subscriber that throws must not end the stream for the others. */
function notify(update: () => void): void {
  try {
    update()
  } catch (error) {
    console.error(error)
  }
}

/** Keeps a view of a session on a server current, through disconnects and restarts. */
export class Mirror {
  readonly events = new Subject<SessionEvent>()
  readonly view = createViewStore(EMPTY_VIEW)
  readonly connection = createStore({
    context: { status: 'connecting' } as Connection,
    on: { set: (_: Connection, { to }: { to: Connection }) => to },
  })

  constructor(
    private readonly transport: Transport,
    private readonly path: string,
    private readonly signal: AbortSignal,
  ) {
    this.#run().then(
      () => {
        this.events.complete()
        this.#report({ status: 'closed' })
      },
      (error) => {
        this.events.error(error)
        this.#report({ status: 'failed', error })
      },
    )
  }

  /** Resolves once the view shows this record, or there is no live connection to wait on. */
  reached(seq: number): Promise<void> {
    return new Promise((resolve) => {
      const check = () => {
        const { status } = this.connection.getSnapshot().context
        if (status === 'connecting' || (status === 'live' && this.view.getSnapshot().context.seq < seq))
          return
        for (const subscription of subscriptions) subscription.unsubscribe()
        resolve()
      }
      const subscriptions = [this.view.subscribe(check), this.connection.subscribe(check)]
      check()
    })
  }

  async #run(): Promise<void> {
    for (let failures = 0; !this.signal.aborted; failures++) {
      try {
        await this.#follow()
      } catch (error) {
        if (!isPassing(error) && !hasCode(error, 'unknown_event', 'session_not_found')) throw error
        if (!this.signal.aborted) this.#report({ status: 'reconnecting' })
        await backOff(failures, this.signal)
      }
    }
  }

  async #follow(): Promise<void> {
    const { transport, path, signal } = this
    const state = await transport.once<SessionState>(`${path}/state`, { signal }).catch((error) => {
      if (!hasCode(error, 'session_not_found')) throw error
    })
    const view = state?.view ?? EMPTY_VIEW
    notify(() => this.view.send({ type: 'reset', view }))
    const events = followStream(transport, path, {
      after: view.seq,
      createdAt: state?.info.createdAt,
      signal,
      onConnection: (isLive) => this.#report({ status: isLive ? 'live' : 'reconnecting' }),
    })
    for await (const event of events) {
      notify(() => this.view.send({ type: 'event', event }))
      this.events.next(event)
    }
  }

  #report(to: Connection): void {
    if (to.status !== this.connection.getSnapshot().context.status)
      notify(() => this.connection.send({ type: 'set', to }))
  }
}
