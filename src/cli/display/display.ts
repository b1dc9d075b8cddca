import { styleText } from 'node:util'

export type Tone = 'dim' | 'bold' | 'red' | 'yellow' | 'green' | 'cyan'

/** Where a session is shown. It makes all text safe for a terminal. */
export interface Display {
  /** Whether `text` shows a reply as it comes. */
  readonly streams: boolean
  text(delta: string): void
  /** Ends the line that a reply left open. */
  endText(): void
  line(text: string, tone?: Tone): void
  /** What the agent is busy with, if anything. It is shown only on a terminal, and leaves no trace. */
  activity(text?: string): void
  /** Gives the terminal back. Lines can still be printed. */
  close?(): void
}

export const isTerminal = (stream: NodeJS.WriteStream): boolean =>
  !!stream.isTTY && process.env.TERM !== 'dumb'

export const paint = (stream: NodeJS.WriteStream, text: string, tone?: Tone): string =>
  tone && isTerminal(stream) && !process.env.NO_COLOR
    ? styleText(tone, text, { validateStream: false })
    : text
