import { closeSync, createReadStream, createWriteStream, fstatSync } from 'node:fs'
import { chmod, lstat, mkdir, readdir, readlink, realpath, symlink, utimes } from 'node:fs/promises'
import { sep } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { openExactly } from './open-exactly.js'

/** What a call gets for an entry that was removed or replaced since it was listed. */
const CHANGED = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EINVAL', 'ENXIO']

/** Paths are bytes here, as a name need not be UTF-8. */
const inside = (folder: Buffer, name: Buffer): Buffer => Buffer.concat([folder, Buffer.from(sep), name])

/**
 * Copies a workspace in which commands may still be running, and reads no file through a symlink that they make.
 * Sockets, pipes and what vanishes meanwhile are left out.
 */
export const copyWorkspace = async (from: string, to: string): Promise<void> =>
  copyFileOrFolder(await realpath(from, 'buffer'), Buffer.from(to))

async function copyFileOrFolder(from: Buffer, to: Buffer): Promise<void> {
  const fd = openExactly(from)
  const stats = fstatSync(fd)
  if (stats.isFile()) {
    await pipeline(createReadStream(from, { fd }), createWriteStream(to, { flags: 'wx', mode: 0o600 }))
  } else {
    closeSync(fd)
    if (!stats.isDirectory()) return
    await mkdir(to, { mode: 0o700 })
    for (const name of await readdir(from, 'buffer')) await copyEntry(inside(from, name), inside(to, name))
  }
  // Build tools go by the times.
  await utimes(to, stats.atimeMs / 1000, stats.mtimeMs / 1000)
  await chmod(to, stats.mode & 0o777)
}

async function copyEntry(from: Buffer, to: Buffer): Promise<void> {
  try {
    const entry = await lstat(from)
    if (entry.isSymbolicLink()) await symlink(await readlink(from, 'buffer'), to)
    else if (entry.isFile() || entry.isDirectory()) await copyFileOrFolder(from, to)
  } catch (error) {
    if (!CHANGED.includes((error as NodeJS.ErrnoException).code ?? '')) throw error
  }
}
