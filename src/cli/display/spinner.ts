import { terminalLine } from '../terminal-text.js'

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
const FRAME_MS = 120

/** An activity and how long it has taken. It asks to be drawn again for as long as there is one. */
export class Spinner {
  #activity?: string
  #since = 0
  #timer?: NodeJS.Timeout

  constructor(private readonly redraw: () => void) {}

  set(activity: string | undefined): void {
    if (activity === this.#activity) return
    this.#activity = activity
    this.#since = Date.now()
    clearInterval(this.#timer)
    if (activity) this.#timer = setInterval(this.redraw, FRAME_MS).unref()
    this.redraw()
  }

  get text(): string {
    if (!this.#activity) return ''
    const ms = Date.now() - this.#since
    const frame = FRAMES[Math.floor(ms / FRAME_MS) % FRAMES.length]
    return `${frame} ${terminalLine(this.#activity)}${ms < 2000 ? '' : ` ${Math.floor(ms / 1000)}s`}`
  }
}
