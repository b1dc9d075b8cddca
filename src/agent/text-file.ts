import { closeSync, fstatSync, openSync, readdirSync, readSync } from 'node:fs'
import { join } from 'node:path'
import { READ_AT_ONCE } from '../sandbox/open-exactly.js'
import { decode, encodingOf } from '../tools/files/text-encoding.js'

/** Far more than any prompt should hold. */
const MOST_BYTES = 1024 * 1024

export const isAbsent = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')

/** A folder's entries in a fixed order, and none if it is absent. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort()
  } catch (error) {
    if (isAbsent(error)) return []
    throw error
  }
}

/** Finds an entry in any letter case, so that a folder means the same on every system. */
export function findEntry(folder: string, name: string): string | undefined {
  const matches = namesIn(folder).filter((entry) => entry.toLowerCase() === name.toLowerCase())
  const found = matches.includes(name) ? name : matches[0]
  return found && join(folder, found)
}

/** A file's text as it goes into a prompt: the same whichever editor saved it. */
export function readPromptFile(path: string, open = (file: string) => openSync(file, READ_AT_ONCE)): string {
  const descriptor = open(path)
  try {
    const stats = fstatSync(descriptor)
    if (!stats.isFile()) throw new Error('It is not a regular file.')
    if (stats.size > MOST_BYTES) throw new Error('It is larger than 1 MB. Shorten it.')
    const buffer = Buffer.alloc(stats.size)
    const bytes = buffer.subarray(0, readSync(descriptor, buffer))
    const encoding = encodingOf(bytes)
    const text = decode(bytes, encoding)
    if (encoding === 'latin1') throw new Error('It is not UTF-8 text. Save it as UTF-8.')
    if (text.includes('\0')) throw new Error('It holds a NUL character. Remove that, and save it as UTF-8.')
    // A BOM counts as white space.
    return text.replace(/\r\n?/g, '\n').trim()
  } finally {
    closeSync(descriptor)
  }
}
