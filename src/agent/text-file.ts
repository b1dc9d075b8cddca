import { isUtf8 } from 'node:buffer'
import { constants } from 'node:fs'
import { open, readdir } from 'node:fs/promises'
import { join } from 'node:path'

/** Far more than any window holds. */
export const MOST_TEXT_BYTES = 1024 * 1024

export const isAbsent = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')

/** A folder's entries in a fixed order, and none if it is absent. */
export const namesIn = (folder: string): Promise<string[]> =>
  readdir(folder).then(
    (names) => names.sort(),
    (error) => (isAbsent(error) ? [] : Promise.reject(error)),
  )

/** Finds an entry in any letter case, so that a folder means the same on every system. */
export async function findEntry(folder: string, name: string): Promise<string | undefined> {
  const matches = (await namesIn(folder)).filter((entry) => entry.toLowerCase() === name.toLowerCase())
  const found = matches.includes(name) ? name : matches[0]
  return found && join(folder, found)
}

/** Text as it goes into a prompt: the same whichever editor saved it. */
export function promptText(bytes: Uint8Array): string {
  if (bytes.length > MOST_TEXT_BYTES) throw new Error('It is larger than 1 MB. Shorten it.')
  const text = new TextDecoder().decode(bytes)
  if (!isUtf8(bytes) || text.includes('\0')) throw new Error('It is not UTF-8 text. Save it as UTF-8.')
  return text.replace(/\r\n?/g, '\n').trim()
}

/** Reads a file for a prompt. Opening does not wait, since a pipe would never answer. */
export async function readPromptFile(path: string): Promise<string> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    const stats = await file.stat()
    if (!stats.isFile()) throw new Error('It is not a regular file.')
    const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(stats.size, MOST_TEXT_BYTES + 1)))
    return promptText(buffer.subarray(0, bytesRead))
  } finally {
    await file.close()
  }
}
