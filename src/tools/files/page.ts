import { firstBytes } from '../../conversation/clip.js'
import type { OutputLimit } from '../define-tool.js'

/** Which part of a text to show. `offset` is a line and `column` a character of it, both from 1. */
export interface PageRequest {
  offset: number
  column: number
  limit: number
}

/** The pieces of a text after its first `lines` lines and `characters` more characters of the next. */
async function* skip(
  pieces: AsyncIterable<string>,
  lines: number,
  characters: number,
  passed: { lines: number },
) {
  let open = false
  for await (const piece of pieces) {
    let at = 0
    while (passed.lines < lines && at < piece.length) {
      const end = piece.indexOf('\n', at)
      open = end < 0
      at = open ? piece.length : end + 1
      if (!open) passed.lines++
    }
    if (characters > 0 && at < piece.length) {
      const end = piece.indexOf('\n', at)
      const step = Math.min(characters, (end < 0 ? piece.length : end) - at)
      characters = end < 0 ? characters - step : 0
      at += step
    }
    if (at < piece.length) yield piece.slice(at)
  }
  if (open) passed.lines++
}

/** Numbered lines that fit `room`, with a last line on how to go on. Only what is needed is read. */
export async function page(
  pieces: AsyncIterable<string>,
  request: PageRequest,
  room: OutputLimit,
): Promise<string> {
  const { offset, column } = request
  const passed = { lines: 0 }
  let text = ''
  for await (const piece of skip(pieces, offset - 1, column - 1, passed)) {
    text += piece.slice(0, room.bytes + 1)
    if (text.length > room.bytes) break
  }
  if (!text && offset === 1 && column === 1) return '[The file is empty.]'
  if (!text)
    throw new Error(
      `That is past the end of the file, which has ${passed.lines + (column > 1 ? 1 : 0)} lines.`,
    )

  const lines = text.split(/\r?\n/)
  if (lines.at(-1) === '' && text.length <= room.bytes) lines.pop()
  const shown: string[] = []
  let free = room.bytes
  for (const line of lines.slice(0, Math.min(request.limit, room.lines))) {
    const numbered = `${offset + shown.length}\t${line}`
    free -= Buffer.byteLength(numbered) + 1
    if (free < 0) break
    shown.push(numbered)
  }
  if (shown.length === 0) {
    const part = firstBytes(text, room.bytes - `${offset}\t\r\n`.length)
    return `${offset}\t${part}\n[Line ${offset} is clipped. For more of it use offset=${offset} column=${column + part.length}; for the next line, offset=${offset + 1}.]`
  }
  if (shown.length < lines.length)
    shown.push(`[More lines follow. Use offset=${offset + shown.length} to go on.]`)
  return shown.join('\n')
}
