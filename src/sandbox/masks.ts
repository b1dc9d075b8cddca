import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { gitFolderOf } from './git-paths.js'
import { entryAt, isWithin, realPath } from './paths.js'

const NOTICE = '# The sandbox hides this file.\n'
const MAX_INDEX_BYTES = 100_000_000

/** What takes a hidden path's place: a file that holds a notice, or an empty folder. */
export interface Mask {
  path: string
  file?: string
  /** The path in its repository. */
  gitPath?: string
  tracked: boolean
}

function readIndex(dotGit: string): Buffer {
  const path = join(realPath(gitFolderOf(dotGit)), 'index')
  const entry = entryAt(path)
  return entry?.isFile() && entry.size < MAX_INDEX_BYTES ? readFileSync(path) : Buffer.alloc(0)
}

/** In git's index an entry ends with the file's size, a SHA-1, the name's length and the name. */
function trackedSize(index: Buffer, gitPath: string): number | undefined {
  const name = Buffer.from(`\0\0${gitPath}\0`)
  name.writeUInt16BE(name.length - 3)
  const at = index.indexOf(name)
  return at < 24 ? undefined : Math.min(index.readUInt32BE(at - 24), MAX_INDEX_BYTES)
}

/**
 * Makes the masks in `folder`. Git takes a file of another size or mode for changed without a look at it,
 * so a tracked file's mask has those that git remembers.
 */
export function makeMasks(paths: string[], repositories: string[], folder: string): Mask[] {
  rmSync(folder, { recursive: true, force: true })
  mkdirSync(folder)
  const deepestFirst = repositories
    .filter((path) => basename(path) === '.git')
    .sort((a, b) => b.length - a.length)
  const indexes = new Map<string, Buffer>()
  return paths.flatMap((path, number): Mask[] => {
    const entry = entryAt(path)
    if (!entry || entry.isSymbolicLink()) return []
    const dotGit = deepestFirst.find((found) => isWithin(dirname(found), path))
    const gitPath = dotGit && relative(dirname(dotGit), path)
    if (dotGit && !indexes.has(dotGit)) indexes.set(dotGit, readIndex(dotGit))
    const index = indexes.get(dotGit ?? '')
    if (entry.isDirectory()) return [{ path, gitPath, tracked: index?.includes(`${gitPath}/`) ?? false }]
    const size = index && gitPath ? trackedSize(index, gitPath) : undefined
    const file = join(folder, String(number))
    writeFileSync(file, Buffer.alloc(size ?? NOTICE.length, NOTICE), { mode: 0o644 | (entry.mode & 0o100) })
    return [{ path, file, gitPath, tracked: size !== undefined }]
  })
}
