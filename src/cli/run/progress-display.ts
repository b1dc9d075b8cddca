import { type Display, isTerminal, paint, type Tone } from '../display/display.js'
import { Spinner } from '../display/spinner.js'
import { terminalLine, terminalText } from '../terminal-text.js'

const { stdout, stderr } = process
const ERASE_LINE = '\r\x1b[K'
/** With wrapping off, the spinner keeps to one row however wide its characters are. */
const unwrapped = (text: string) => `\x1b[?7l${text}\x1b[?7h`

/** Progress on stderr. Replies stream to stdout only where that is a terminal, so a pipe gets the answer alone. */
export class ProgressDisplay implements Display {
  readonly #spinner = new Spinner(() => this.#drawSpinner())
  #hasSpinner = false
  #isMidLine = false

  constructor(readonly streams: boolean) {}

  text(delta: string): void {
    const text = this.streams ? terminalText(delta) : ''
    if (!text) return
    this.#eraseSpinner()
    stdout.write(text)
    this.#isMidLine = !text.endsWith('\n')
  }

  endText(): void {
    if (this.#isMidLine) this.text('\n')
  }

  line(text: string, tone?: Tone): void {
    this.endText()
    this.#eraseSpinner()
    stderr.write(`${paint(stderr, terminalText(text), tone)}\n`)
  }

  activity(text?: string): void {
    if (isTerminal(stderr)) this.#spinner.set(text)
  }

  #drawSpinner(): void {
    this.#eraseSpinner()
    const text = terminalLine(this.#spinner.text, stderr.columns || 80)
    if (!text || this.#isMidLine) return
    stderr.write(unwrapped(paint(stderr, text, 'dim')))
    this.#hasSpinner = true
  }

  #eraseSpinner(): void {
    if (this.#hasSpinner) stderr.write(ERASE_LINE)
    this.#hasSpinner = false
  }
}
