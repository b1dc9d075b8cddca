/** Keeps the start and end of a text, and says how much of the middle is gone. */
export function clipMiddle(text: string, keepChars: number, advice: string): string {
  if (text.length <= keepChars) return text
  const head = text.slice(0, Math.ceil(keepChars * 0.7))
  const tail = text.slice(text.length - (keepChars - head.length))
  return `${head}\n[${text.length - keepChars} characters clipped. ${advice}]\n${tail}`.toWellFormed()
}

/** The longest start of a text that takes at most this many bytes of UTF-8. It splits no character. */
export const firstBytes = (text: string, bytes: number): string =>
  text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read)
