/** Whole escape sequences. Node's `stripVTControlCharacters` can take quadratic time. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const ESCAPES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g
/** Every control character but a tab and a line's end. */
const CONTROLS = /(?!\t|\r?\n)\p{Cc}/gu
/** These too can make a command look like another: they are invisible, or reorder text. */
const DISGUISES = /(?!\n)[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu

/** Text that cannot move the cursor, set a colour or give the terminal a command, even when it comes in pieces. */
export const terminalText = (text: string): string => text.replace(ESCAPES, '').replace(CONTROLS, '')

/** The same on one line, cut to a length. */
export function terminalLine(text: string, length = 200): string {
  const start = text.slice(0, length * 20)
  const line = terminalText(start).replace(/\s+/g, ' ').replace(DISGUISES, '').trim()
  return line.length > length || start !== text ? `${line.slice(0, length - 1).toWellFormed()}…` : line
}

/** Text with nothing left out, and each unsafe character as an escape. */
export const terminalEscaped = (text: string): string =>
  text.replace(DISGUISES, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** JSON that is safe to print, and parses to the same value. */
export const terminalJson = (value: unknown, indent?: number): string =>
  terminalEscaped(JSON.stringify(value, undefined, indent))

/** Text as one word of a shell command, on one line. */
export function shellWord(text: string): string {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text
  if (terminalEscaped(text) === text && !text.includes('\n')) return `'${text.replaceAll("'", "'\\''")}'`
  return `$'${terminalEscaped(text.replace(/['\\]/g, '\\$&')).replaceAll('\n', '\\n')}'`
}
