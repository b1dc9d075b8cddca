import { readdirSync } from 'node:fs'
import { basename, dirname, join, relative, resolve, sep } from 'node:path'
import { attempt } from '../attempt.js'
import { entryAt, foldersBetween, isWithin, isWithinAny, realPath, smallText } from '../paths.js'
import { gitFolderOf } from './control-paths.js'
import { rebaseIgnoreRules } from './rebase-ignore-rules.js'
import { readIndex, trackedFiles } from './tracked-files.js'

/** The repository of a workspace that does not hold its own git folder. */
export interface OuterRepository {
  /** The workspace itself, or the folder above it that has the `.git`. */
  top: string
  /** The folder with the objects and refs. */
  history: string
  /** True for a linked worktree whose `history` has no working copy in it. */
  mayShowHistory: boolean
}

function topOf(folder: string): string | undefined {
  if (entryAt(join(folder, '.git'))) return folder
  return dirname(folder) === folder ? undefined : topOf(dirname(folder))
}

/** The worktree that a folder in `.git/worktrees` belongs to. */
const worktreeOf = (gitFolder: string) =>
  dirname(realPath(resolve(gitFolder, smallText(join(gitFolder, 'gitdir'))?.trimEnd() ?? '')))

/** A folder that merely lies in a repository, as one made for a session may, is no part of it. */
export function outerRepository(workspace: string): OuterRepository | undefined {
  const top = topOf(workspace)
  if (!top) return
  const dotGit = join(top, '.git')
  const gitFolder = attempt(() => gitFolderOf(dotGit))
  if (!gitFolder || isWithin(workspace, gitFolder) || !entryAt(join(gitFolder, 'HEAD'))) return
  if (top !== workspace && trackedFiles(readIndex(dotGit), relative(top, workspace)).length === 0) return
  const list = dirname(gitFolder)
  // A command can write a `.git` file, but not the entry outside that names it back.
  if (basename(list) !== 'worktrees' || worktreeOf(gitFolder) !== top)
    return { top, history: gitFolder, mayShowHistory: false }
  const history = dirname(list)
  const worktrees = readdirSync(list).map((name) => worktreeOf(join(list, name)))
  return { top, history, mayShowHistory: !worktrees.some((folder) => isWithin(history, folder)) }
}

/** What git cannot do in this workspace, and the next step. */
export function gitLimit({ top, history }: OuterRepository, readable: string[]): string {
  const unread = [top, history].find((path) => !isWithinAny(readable, path))
  return unread
    ? `Git does not work here, as its repository is outside the workspace. The user can add ${unread} to the sandbox's readable paths (--readable) for status, diff and log, or make the repository's top folder the workspace to commit too.`
    : `Git can read here (status, diff, log) but not stage or commit, as ${history} is outside the workspace. The user can commit, or give the agent a clone of its own.`
}

/** The repository's ignore rules from above the workspace, as if they were written in it. */
export function inheritedIgnoreRules({ top, history }: OuterRepository, workspace: string): string[] {
  const above = top === workspace ? [] : [top, ...foldersBetween(top, workspace)]
  const files = [
    { folder: top, file: join(history, 'info/exclude') },
    ...above.map((folder) => ({ folder, file: join(folder, '.gitignore') })),
  ]
  return files.flatMap(({ folder, file }) =>
    rebaseIgnoreRules(smallText(file) ?? '', relative(folder, workspace).split(sep).filter(Boolean)),
  )
}
