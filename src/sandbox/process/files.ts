import { randomBytes } from 'node:crypto'
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import { attempt } from '../attempt.js'
import { READ_AT_ONCE } from '../open-exactly.js'
import { entryAt } from '../paths.js'
import { MAX_TRANSFER_BYTES } from '../protocol.js'
import type { ByteRange } from '../sandbox.js'
import { type Locate, refusal } from './locate.js'

const { O_NOFOLLOW, W_OK } = fs.constants

export function requireRegular(entry: fs.Stats): void {
  if (entry.isDirectory()) throw refusal('EISDIR', 'it is a folder. Use glob or ls to see what it holds')
  if (!entry.isFile()) throw refusal('EINVAL', 'it is a pipe, socket or device, not a regular file')
}

export function readRange(locate: Locate, path: string, { offset = 0, length }: ByteRange): Buffer {
  const file = fs.openSync(locate(path, 'read'), READ_AT_ONCE | O_NOFOLLOW)
  try {
    const entry = fs.fstatSync(file)
    requireRegular(entry)
    const wanted = Math.max(0, Math.min(length ?? entry.size, entry.size - offset))
    if (wanted > MAX_TRANSFER_BYTES) throw refusal('EFBIG', 'one read takes 64 MB at most. Read it in parts')
    const bytes = Buffer.allocUnsafe(wanted)
    return bytes.subarray(0, fs.readSync(file, bytes, 0, wanted, offset))
  } finally {
    fs.closeSync(file)
  }
}

/** A reader sees the old content or the new, never a part, even after a power cut. */
export function writeAtomically(locate: Locate, path: string, bytes: Uint8Array): void {
  if (path.endsWith('/')) throw refusal('EISDIR', 'the path names a folder')
  const target = locate(path, 'write')
  const old = entryAt(target)
  if (old) {
    requireRegular(old)
    fs.accessSync(target, W_OK)
  }
  // A recursive mkdir reports a read-only disk as a missing folder.
  makeFolders(dirname(target))
  const draft = join(dirname(target), `.turnwise-${randomBytes(6).toString('hex')}`)
  const file = fs.openSync(draft, 'wx', old ? 0o600 : 0o666)
  try {
    fs.writeFileSync(file, bytes)
    if (old) {
      // Only root may give a file away.
      attempt(() => fs.fchownSync(file, old.uid, old.gid))
      fs.fchmodSync(file, old.mode)
    }
    fs.fdatasyncSync(file)
    fs.renameSync(draft, target)
  } catch (error) {
    fs.rmSync(draft, { force: true })
    throw error
  } finally {
    fs.closeSync(file)
  }
}

function makeFolders(folder: string): void {
  if (entryAt(folder)) return
  makeFolders(dirname(folder))
  fs.mkdirSync(folder)
}
