import { createInterface, type Interface, type Key } from 'node:readline'
import { PassThrough } from 'node:stream'
import { type Display, isTerminal, paint, type Tone } from '../display/display.js'
import { Spinner } from '../display/spinner.js'
import { terminalLine, terminalText } from '../terminal-text.js'
import { ReplyLines } from './reply-lines.js'

const { stdin, stdout } = process
const MARK_PASTES = { on: '\x1b[?2004h', off: '\x1b[?2004l' }
const columns = () => stdout.columns || 80

/**
 * The conversation scrolls by above three things that are drawn again and again: the line of the reply that
 * is still growing, the status, and what the user is typing. Together they are readline's prompt and line.
 */
export class Screen implements Display {
  readonly streams = true
  readonly isInteractive = !!stdin.isTTY && isTerminal(stdout)
  readonly input: Interface
  /** What the user sends. A paste is one message, and a backslash at the end of a line carries it on. */
  readonly messages = new PassThrough({ objectMode: true })
  describe = () => ({ prompt: '> ', status: '' })
  readonly #spinner = new Spinner(() => this.draw())
  readonly #reply = new ReplyLines(() => (this.isInteractive ? columns() - 1 : Infinity))
  #linesToPrint = ''
  #earlierInput = ''
  #inputAside = ''
  #isPasting = false
  #isDrawDue = false
  #isLive = this.isInteractive

  constructor(commands: string[]) {
    const completer = (line: string) => {
      const matches = commands.filter((command) => line && command.startsWith(line))
      return [matches.length === 1 ? matches : [], line]
    }
    this.input = createInterface({ input: stdin, output: stdout, terminal: this.#isLive, completer })
    this.input.on('line', (line) => this.#takeLine(line))
    this.input.on('close', () => {
      this.#isLive = false
      this.messages.end()
    })
    if (!this.isInteractive) return
    stdout.write(MARK_PASTES.on)
    // After Ctrl-Z and `fg`, readline leaves its input paused, and the shell has turned the marks off.
    this.input.on('SIGCONT', () => {
      stdout.write(MARK_PASTES.on)
      this.input.resume()
    })
    process.on('exit', () => this.close())
    stdin.prependListener('keypress', (_, key: Key) => this.#beforeKey(key))
  }

  text(delta: string): void {
    this.#print(this.#reply.add(terminalText(delta)))
  }

  endText(): void {
    this.#print(this.#reply.end())
  }

  line(text: string, tone?: Tone): void {
    this.#print(`${this.#reply.end()}${paint(stdout, terminalText(text), tone)}\n`)
  }

  activity(text?: string): void {
    this.#spinner.set(text)
  }

  /** Drops what is typed, and gives it. */
  clearInput(): string {
    const typed = this.#earlierInput + this.input.line
    this.#earlierInput = ''
    this.input.write(null, { ctrl: true, name: 'e' })
    this.input.write(null, { ctrl: true, name: 'u' })
    this.draw()
    return typed
  }

  setInputAside(): void {
    if (this.#isLive) this.#inputAside += this.clearInput()
  }

  bringInputBack(): void {
    if (!this.#isLive || !this.#inputAside) return
    const typed = this.#inputAside + this.clearInput()
    const lastLine = typed.lastIndexOf('\n') + 1
    this.#inputAside = ''
    this.#earlierInput = typed.slice(0, lastLine)
    this.input.write(typed.slice(lastLine))
  }

  /** Draws once for all that happens in one turn of the event loop. */
  draw(): void {
    if (this.#isDrawDue) return
    this.#isDrawDue = true
    setImmediate(() => {
      this.#isDrawDue = false
      const status = [this.#spinner.text, this.describe().status].filter(Boolean).join(' · ')
      const growing = this.#reply.growing && `${this.#reply.growing}\n`
      this.#setPrompt(
        `${growing}\n${paint(stdout, terminalLine(status, columns() - 1), 'dim')}\n${this.#prompt}`,
      )
    })
  }

  /** Takes the status and the input off the screen. */
  close(): void {
    this.#setPrompt('')
    this.input.close()
    if (this.isInteractive) stdout.write(MARK_PASTES.off)
  }

  get #prompt(): string {
    return this.#earlierInput ? '  ' : paint(stdout, this.describe().prompt, 'bold')
  }

  #print(lines: string): void {
    if (this.#isLive) this.#linesToPrint += lines
    else stdout.write(lines)
    this.draw()
  }

  #setPrompt(prompt: string): void {
    if (!this.#isLive) return
    stdout.cork()
    if (this.#linesToPrint) {
      // readline redraws from the row where its prompt began, so the cursor must end as far below that as it was.
      const { rows } = this.input.getCursorPos()
      stdout.write(`${'\x1b[A'.repeat(rows)}\r\x1b[J${this.#linesToPrint}${'\n'.repeat(rows)}`)
      this.#linesToPrint = ''
    }
    this.input.setPrompt(prompt)
    this.input.prompt(true)
    stdout.uncork()
  }

  #beforeKey({ name, ctrl }: Key): void {
    if (name === 'paste-start' || name === 'paste-end') this.#isPasting = name === 'paste-start'
    if (ctrl && name === 'd' && this.input.line === '') this.#setPrompt('')
    // Of all that is drawn, only the line that is sent stays on the screen.
    if (name === 'return' || name === 'enter')
      this.#setPrompt(`${this.#earlierInput ? '' : '\n'}${this.#prompt}`)
  }

  #takeLine(line: string): void {
    this.input.setPrompt('')
    if (this.#isPasting) this.#earlierInput += `${line}\n`
    else if (this.isInteractive && line.endsWith('\\')) this.#earlierInput += `${line.slice(0, -1)}\n`
    else {
      this.messages.write({ text: this.#earlierInput + line })
      this.#earlierInput = ''
    }
    this.draw()
  }
}
