import { firstBytes } from '../conversation/clip.js'
import type { Content, Part } from '../conversation/messages.js'
import { isContent } from '../conversation/validity.js'
import { CONTENT, type OutputLimit } from './define-tool.js'

const MOST_LINES = 2000
const MOST_BYTES = 50 * 1024
const FEWEST_BYTES = 2000

/** About a quarter of a small window. */
export const outputLimitFor = (window: number): OutputLimit => ({
  lines: MOST_LINES,
  bytes: Math.max(FEWEST_BYTES, Math.min(MOST_BYTES, window)),
})

/** What `execute` returned, as the model will see it. */
export function toContent(value: unknown, limit: OutputLimit): Content {
  const parts = (value as { [CONTENT]?: Part[] } | undefined)?.[CONTENT]
  if (!parts) return capText((typeof value === 'string' ? value : toText(value)) || '(no output)', limit)
  if (!isContent(parts))
    throw new Error('The tool gave toolContent something other than text and image parts.')
  const texts = parts.filter((part) => part.type === 'text').length
  const share = { lines: Math.ceil(limit.lines / texts), bytes: Math.ceil(limit.bytes / texts) }
  return parts.map((part) => (part.type === 'text' ? { ...part, text: capText(part.text, share) } : part))
}

/** A tool that has acted must not seem to have failed because its result holds a BigInt or a cycle. */
function toText(value: unknown): string | undefined {
  try {
    return JSON.stringify(value)
  } catch {
    const whole = { depth: 6, maxArrayLength: null, maxStringLength: null }
    return process.getBuiltinModule('node:util').inspect(value, whole)
  }
}

function capText(text: string, { lines, bytes }: OutputLimit): string {
  if (text.length <= lines && text.length * 3 <= bytes) return text
  const size = Buffer.byteLength(text)
  if (size <= bytes && text.split('\n', lines + 1).length <= lines) return text
  const notice = (shown: number) =>
    `\n[Output clipped: ${shown} of ${size} bytes are shown. To see the rest, call the tool with input that asks for a smaller part.]`
  const room = Math.max(0, bytes - notice(size).length)
  const shown = firstBytes(text, room)
    .split('\n', lines - 1)
    .join('\n')
  return shown + notice(Buffer.byteLength(shown))
}
