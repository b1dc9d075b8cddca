import { mkdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { readIndex, type TrackedFile, trackedFiles } from './git/tracked-files.js'
import { entryAt, isWithin } from './paths.js'

const NOTICE = '# The sandbox hides this file.\n'

/** A hidden file or folder, and what its repository knows of it. */
export interface Mask {
  path: string
  isFolder: boolean
  /** The path in its repository. */
  gitPath?: string
  tracked: TrackedFile[]
}

export function planMasks(paths: string[], repositories: string[]): Mask[] {
  const deepestFirst = repositories
    .filter((path) => basename(path) === '.git')
    .sort((a, b) => b.length - a.length)
  const indexes = new Map<string, Buffer>()
  return paths.flatMap((path): Mask[] => {
    const entry = entryAt(path)
    if (!entry || entry.isSymbolicLink()) return []
    const mask = { path, isFolder: entry.isDirectory(), tracked: [] }
    const dotGit = deepestFirst.find((found) => isWithin(dirname(found), dirname(path)))
    if (!dotGit) return [mask]
    const index = indexes.get(dotGit) ?? readIndex(dotGit)
    indexes.set(dotGit, index)
    const gitPath = relative(dirname(dotGit), path)
    const tracked = trackedFiles(index, gitPath).filter(
      (file) => mask.isFolder !== (file.gitPath === gitPath),
    )
    return [{ ...mask, gitPath, tracked }]
  })
}

function writeNotice(
  path: string,
  { size = NOTICE.length, executable = false }: Partial<TrackedFile> = {},
): void {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, Buffer.alloc(Math.min(size, 4096), NOTICE), { mode: executable ? 0o755 : 0o644 })
  truncateSync(path, size)
}

/**
 * Writes, in `folder`, what is mounted over each mask's path; an empty folder needs nothing. Git takes a file
 * that is missing, or of another size or mode, for changed without a look at it. So each tracked file has a
 * stand-in with the size and mode that git remembers.
 */
export function writeMasks(masks: Mask[], folder: string): { path: string; source?: string }[] {
  rmSync(folder, { recursive: true, force: true })
  return masks.map(({ path, isFolder, gitPath = '', tracked }, number) => {
    if (isFolder && tracked.length === 0) return { path }
    const source = join(folder, String(number))
    if (!isFolder) writeNotice(source, tracked[0])
    else for (const file of tracked) writeNotice(join(source, relative(gitPath, file.gitPath)), file)
    return { path, source }
  })
}
