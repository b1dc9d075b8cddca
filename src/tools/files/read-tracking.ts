import { createHash } from 'node:crypto'
import { posix } from 'node:path'
import type { ToolContext } from '../define-tool.js'
import { decode, encodingOf } from './text-encoding.js'

/** The largest file that is read whole, and so can be hashed and changed. */
export const MAX_FILE_BYTES = 16 * 2 ** 20

const hashOf = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('base64url').slice(0, 22)

/** One name for `a`, `./a` and `/workspace/a`. */
function nameOf(path: string, { sandbox }: ToolContext): string {
  const { workspace } = sandbox
  return workspace ? posix.relative(workspace, posix.resolve(workspace, path)) : posix.normalize(path)
}

export const asBuffer = (bytes: Uint8Array): Buffer =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)

/** A whole file, or the start of one that is longer than `MAX_FILE_BYTES`. */
export const readStart = async (path: string, { sandbox }: ToolContext): Promise<Buffer> =>
  asBuffer(await sandbox.readFile(path, { length: MAX_FILE_BYTES + 2 }))

export function noteSeen(path: string, bytes: Uint8Array, context: ToolContext): void {
  context.log.noteRead(nameOf(path, context), hashOf(bytes))
}

/** A file that is about to change. Throws unless the model has seen it as it is now. */
export async function readForChange(path: string, context: ToolContext) {
  const bytes = await readStart(path, context)
  if (bytes.length > MAX_FILE_BYTES) throw new Error(`${path} is over 16 MB. Change it with bash instead.`)
  const seen = context.log.readHash(nameOf(path, context))
  if (seen === undefined)
    throw new Error(`${path} exists, and you have not read it. Call read_file on it first.`)
  if (seen !== hashOf(bytes))
    throw new Error(`${path} has changed since you read it. Call read_file on it again first.`)
  const encoding = encodingOf(bytes)
  return { bytes, encoding, text: decode(bytes, encoding) }
}

/** Writes a file. The model knows what it wrote, so that counts as a read. */
export async function writeSeen(path: string, bytes: Uint8Array, context: ToolContext): Promise<void> {
  context.signal.throwIfAborted()
  await context.sandbox.writeFile(path, bytes)
  noteSeen(path, bytes, context)
}
