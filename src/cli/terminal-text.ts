import { stripVTControlCharacters } from 'node:util'

/** Control characters but for tab and line feed, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu

/** Text that cannot move the cursor, set a colour or give the terminal a command, even when it comes in pieces. */
export const terminalText = (text: string): string => stripVTControlCharacters(text).replace(UNSAFE, '')

/** The same on one line, cut to a length. */
export function terminalLine(text: string, length = 200): string {
  const line = terminalText(text.slice(0, length * 20))
    .replace(/\s+/g, ' ')
    .trim()
  return line.length > length || text.length > length * 20
    ? `${line.slice(0, length - 1).toWellFormed()}…`
    : line
}

/** JSON with nothing left out, and each unsafe character as an escape. */
export const terminalJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, undefined, indent).replace(
    UNSAFE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
