import { setImmediate as nextTick } from 'node:timers/promises'
import type { Harness } from '../harness/types.js'
import type { Display } from './display/display.js'
import { EXIT, exitCodeOf, printError } from './failure.js'

/** How long a running tool has to end after SIGTERM. */
const GRACE_MS = 2000
/** How long the store may refuse writes when nobody is there to mend it. */
const STORE_PATIENCE_MS = 3000

/** Ends a command that drives a session. However it ends, the harness is closed first, so the turn can be resumed. */
export class Stopper {
  resumeCommand?: () => string | undefined
  #exiting?: Promise<never>
  #storeTimer?: NodeJS.Timeout

  constructor(
    private readonly harness: Harness,
    private readonly display: Display,
  ) {
    process.on('SIGTERM', () => this.stop(EXIT.terminated))
    process.on('SIGHUP', () => this.exit(EXIT.hungUp))
    for (const stream of [process.stdout, process.stderr])
      stream.on('error', (error) => void this.#fail(error))
    harness.events$.subscribe((event) => {
      if (event.type === 'store.failed') this.#storeFailed(event.error)
      if (event.seq === undefined) return
      clearTimeout(this.#storeTimer)
      this.#storeTimer = undefined
    })
  }

  /** Runs the command's work, and exits with the code that it gives. */
  exitAfter(work: () => Promise<number>): Promise<never> {
    return work().then(
      (code) => this.exit(code),
      (error) => this.#fail(error),
    )
  }

  /** The first call decides the code. `farewell` runs once the harness is closed. */
  exit(code: number, graceMs = 0, farewell?: () => void): Promise<never> {
    this.#exiting ??= (async () => {
      await nextTick()
      await this.harness.close({ graceMs }).catch(printError)
      this.display.activity()
      this.display.endText()
      this.display.close?.()
      farewell?.()
      // An agent's own code may hold the process open, and a pipe may not have taken all output yet.
      await Promise.all(
        [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))),
      )
      process.exit(code)
    })()
    return this.#exiting
  }

  /** Exits once running tools have had a moment to end, and says how to go on. */
  stop(code: number): Promise<never> {
    return this.exit(code, GRACE_MS, () => {
      const command = this.resumeCommand?.()
      if (command) this.display.line(`To go on: ${command}`, 'dim')
    })
  }

  #fail(error: unknown): Promise<never> {
    const code = exitCodeOf(error)
    return this.exit(code, 0, () => code === EXIT.closedPipe || printError(error))
  }

  #storeFailed(message: string): void {
    if (this.#storeTimer) return
    this.display.line(`error: ${message} The turn is held until a write succeeds.`, 'red')
    this.#storeTimer = setTimeout(() => process.stdin.isTTY || this.stop(EXIT.failed), STORE_PATIENCE_MS)
  }
}
