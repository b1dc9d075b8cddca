import { isUtf8 } from 'node:buffer'

/** How a file's bytes stand for text. Latin-1 maps each byte to itself, so it keeps any other encoding intact. */
export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be' | 'latin1'

export const BOM = '\ufeff'

/** `bytes` is a whole file or, with `partial`, its start. */
export function encodingOf(bytes: Buffer, partial = false): Encoding {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le'
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be'
  // A part may end in the middle of a character.
  const cuts = partial ? [0, 1, 2, 3] : [0]
  return cuts.some((cut) => isUtf8(bytes.subarray(0, bytes.length - cut))) ? 'utf-8' : 'latin1'
}

/** Keeps a BOM and lone surrogates, so that `encode` gives the same bytes back. */
export function decode(bytes: Buffer, encoding: Encoding): string {
  if (encoding !== 'utf-16be') return bytes.toString(encoding)
  return Buffer.from(bytes.subarray(0, bytes.length & ~1))
    .swap16()
    .toString('utf-16le')
}

export const encode = (text: string, encoding: Encoding): Buffer =>
  encoding === 'utf-16be' ? Buffer.from(text, 'utf-16le').swap16() : Buffer.from(text, encoding)

/** The line end that most of a text's lines have, if it has any. */
export function lineEndOf(text: string): string | undefined {
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0
  if (!text.includes('\r')) return text.includes('\n') ? '\n' : undefined
  if (!text.includes('\n')) return '\r'
  return count(/\r\n/g) * 2 > count(/\n/g) ? '\r\n' : '\n'
}

/**
 * Encodes a file's new text as its old text was. The true encoding of a file that is not Unicode is unknown,
 * so it takes only the bytes that it has already.
 */
export function encodeLike(old: { text: string; encoding: Encoding }, text: string, path: string): Buffer {
  const used = old.encoding === 'latin1' ? new Set(text.match(/[^\0-\x7f]/gu)) : []
  const foreign = [...used].find((character) => !old.text.includes(character))
  if (foreign)
    throw new Error(
      `${path} is not UTF-8, and "${foreign}" could be stored wrongly in its encoding. Nothing was changed. Leave that character out, or first convert the file with iconv.`,
    )
  return encode(text, old.encoding)
}
