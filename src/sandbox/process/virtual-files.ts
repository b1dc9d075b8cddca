import * as fs from 'node:fs'
import { join } from 'node:path'
import type { FsStat } from 'just-bash'
import { attempt } from '../attempt.js'
import { entryAt, isWithin } from '../paths.js'
import { readRange, requireRegular } from './files.js'
import { type Locate, refusal } from './locate.js'

const FOLDER: FsStat = {
  isFile: false,
  isDirectory: true,
  isSymbolicLink: false,
  mode: 0o555,
  size: 0,
  mtime: new Date(0),
}

const describe = (entry: fs.Stats): FsStat => ({
  ...{ isFile: entry.isFile(), isDirectory: entry.isDirectory(), isSymbolicLink: entry.isSymbolicLink() },
  ...{ mode: entry.mode & 0o7777, size: entry.size, mtime: entry.mtime, dev: entry.dev, ino: entry.ino },
})

export type VirtualFiles = ReturnType<typeof virtualFiles>

/** The virtual shell's view of the disk. Each operation is synchronous, so none comes between a check and a use. */
export function virtualFiles(locate: Locate, roots: string[]) {
  const leadsToRoot = (path: string) => roots.some((root) => root !== path && isWithin(path, root))

  const isVisible = (path: string) => attempt(() => locate(path, 'read', false))

  /** rm looks at a symlink's target first, and must be able to remove one that leads nowhere allowed. */
  const statOrLink = (path: string) =>
    attempt(() => fs.statSync(locate(path, 'read'))) ?? fs.lstatSync(locate(path, 'read', false))

  function writable(path: string): string {
    const real = locate(path, 'write')
    const entry = entryAt(real)
    if (entry) requireRegular(entry)
    return real
  }

  /** Moving or removing a folder does so to all that is in it. */
  function requireAllWritable(from: string, to = from): void {
    const real = locate(from, 'write', false)
    if (roots.includes(real)) throw refusal('EACCES', 'it is read-only')
    if (to !== from) locate(to, 'write', false)
    if (entryAt(real)?.isDirectory())
      for (const name of fs.readdirSync(real)) requireAllWritable(join(from, name), join(to, name))
  }

  const files = {
    read: (path: string): Uint8Array => readRange(locate, path, {}),
    write: (path: string, bytes: Uint8Array) => fs.writeFileSync(writable(path), bytes),
    append: (path: string, bytes: Uint8Array) => fs.appendFileSync(writable(path), bytes),
    stat: (path: string) => (leadsToRoot(path) ? FOLDER : describe(statOrLink(path))),
    lstat: (path: string) =>
      leadsToRoot(path) ? FOLDER : describe(fs.lstatSync(locate(path, 'read', false))),
    readdir: (path: string) =>
      fs
        .readdirSync(locate(path, 'read'))
        .filter((name) => isVisible(join(path, name)))
        .sort(),
    readlink: (path: string) => fs.readlinkSync(locate(path, 'read', false)),
    realpath: (path: string) => (leadsToRoot(path) ? path : fs.realpathSync(locate(path, 'read'))),
    mkdir: (path: string, options?: { recursive?: boolean }) =>
      void fs.mkdirSync(locate(path, 'write'), options),
    createExclusive(path: string, { mode, directory }: { mode: number; directory?: boolean }): void {
      if (directory) fs.mkdirSync(locate(path, 'write', false), mode & 0o777)
      else fs.writeFileSync(locate(path, 'write', false), '', { mode: mode & 0o777, flag: 'wx' })
    },
    chmod: (path: string, mode: number) => fs.chmodSync(locate(path, 'write'), mode & 0o777),
    utimes: (path: string, atime: Date, mtime: Date) => fs.utimesSync(locate(path, 'write'), atime, mtime),
    symlink: (target: string, path: string) => fs.symlinkSync(target, locate(path, 'write', false)),
    link: (existing: string, path: string) => fs.linkSync(writable(existing), locate(path, 'write', false)),
    mv(from: string, to: string): void {
      requireAllWritable(from, to)
      fs.renameSync(locate(from, 'write', false), locate(to, 'write', false))
    },
    rm(path: string, options?: { recursive?: boolean; force?: boolean }): void {
      requireAllWritable(path)
      const real = locate(path, 'write', false)
      if (entryAt(real)?.isDirectory() && !options?.recursive) fs.rmdirSync(real)
      else fs.rmSync(real, { recursive: options?.recursive ?? false, force: options?.force ?? false })
    },
    cp(from: string, to: string, options?: { recursive?: boolean }): void {
      const entry = files.lstat(from)
      if (entry.isSymbolicLink && options?.recursive) files.symlink(files.readlink(from), to)
      else if (entry.isDirectory && options?.recursive) {
        const names = files.readdir(from)
        if (isWithin(locate(from, 'read'), locate(to, 'write')))
          throw refusal('EINVAL', 'a folder cannot be copied into itself')
        files.mkdir(to, options)
        for (const name of names) files.cp(join(from, name), join(to, name), options)
      } else {
        requireRegular(fs.statSync(locate(from, 'read')))
        fs.copyFileSync(locate(from, 'read'), writable(to))
      }
    },
  }
  return files
}
