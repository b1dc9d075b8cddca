import { inspect } from 'node:util'
import { type ErrorCode, messageOf, TurnwiseError } from '../conversation/errors.js'
import { terminalText } from './terminal-text.js'

export const EXIT = {
  completed: 0,
  failed: 1,
  misuse: 2,
  waiting: 3,
  hungUp: 129,
  cancelled: 130,
  closedPipe: 141,
  terminated: 143,
} as const

/** The user must change the command. For the other codes, the same command may work later. */
const MISUSE: readonly unknown[] = [
  'invalid_option',
  'invalid_input',
  'invalid_record',
  'wrong_agent',
  'unknown_approval',
  'session_exists',
  'session_not_found',
  'store_invalid',
] satisfies ErrorCode[]

/** An error in how the command was called. */
export const misuse = (message: string): TurnwiseError => new TurnwiseError('invalid_option', message)

export function printError(error: unknown): void {
  const text = process.env.TURNWISE_DEBUG ? inspect(error) : messageOf(error)
  process.stderr.write(`error: ${terminalText(text)}\n`)
}

export function exitCodeOf(error: unknown): number {
  const { code } = Object(error)
  if (code === 'EPIPE') return EXIT.closedPipe
  return MISUSE.includes(code) ? EXIT.misuse : EXIT.failed
}

/** Where an error that a command throws ends. A reader that has left, such as `head`, needs no message. */
export function exitOnFailure(error: unknown): void {
  const code = exitCodeOf(error)
  if (code !== EXIT.closedPipe) printError(error)
  process.exit(code)
}
