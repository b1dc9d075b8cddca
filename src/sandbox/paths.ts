import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync, type Stats } from 'node:fs'
import { homedir } from 'node:os'
import { basename, delimiter, dirname, isAbsolute, join, resolve, sep } from 'node:path'
import { attempt } from './attempt.js'

/** Whether `path` is `folder` or lies in it. Both are absolute and normalized. */
export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)

export const isWithinAny = (folders: readonly string[], path: string): boolean =>
  folders.some((folder) => isWithin(folder, path))

/** What is at a path, without following a last symlink. What cannot be reached counts as absent. */
export const entryAt = (path: string): Stats | undefined =>
  attempt(() => lstatSync(path, { throwIfNoEntry: false }))

export const linkTarget = (path: string): string | undefined =>
  entryAt(path)?.isSymbolicLink() ? readlinkSync(path) : undefined

/** A small regular file's text. The model may have left a pipe or a huge file in its place. */
export function smallText(path: string): string | undefined {
  const entry = entryAt(path)
  return entry?.isFile() && entry.size < 1_000_000 ? readFileSync(path, 'utf8') : undefined
}

export const expandHome = (path: string): string => path.replace(/^~(?=$|\/)/, homedir())

/** Where a path leads once every symlink is followed, whether or not anything is there yet. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ELOOP' || dirname(path) === path) throw error
    const place = join(realPath(dirname(path)), basename(path))
    const target = linkTarget(place)
    return target ? realPath(resolve(dirname(place), target)) : place
  }
}

export const pathEntries = (): string[] => (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)

/** Finds a program for the app to run. One in the workspace could have been put there by the model. */
export function findProgram(name: string, workspace: string): string | undefined {
  const untrusted = [workspace, realPath(workspace)]
  return pathEntries()
    .map((folder) => join(folder, name))
    .find(
      (path) => existsSync(path) && !isWithinAny(untrusted, path) && !isWithinAny(untrusted, realPath(path)),
    )
}

/** The folders that lie strictly between `root` and `path`, outermost first. */
export function foldersBetween(root: string, path: string): string[] {
  const parent = dirname(path)
  return parent !== root && isWithin(root, parent) ? [...foldersBetween(root, parent), parent] : []
}
