import { randomBytes } from 'node:crypto'
import { chmodSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { gitFolderOf } from '../git/control-paths.js'
import { entryAt, linkTarget, realPath, smallText } from '../paths.js'

// A mount can guard only a file or folder that exists. What a command puts in any other guarded place is
// renamed afterwards. It is never deleted, since the user may have made it at that same moment.

/** Paths that must stay absent, or stay symlinks with these targets. */
export type Reserved = { path: string; target?: string }[]

/** Takes back the access that a command may have removed in order to keep what it planted. */
export function unlock(folder: string): string[] {
  const entry = entryAt(folder)
  if (!entry?.isDirectory() || (entry.mode & 0o700) === 0o700) return []
  chmodSync(folder, entry.mode | 0o700)
  return [folder]
}

function setAside(path: string): string[] {
  if (!entryAt(path)) return []
  // A symlink on the way could lead out of the workspace, so that is what goes.
  if (realPath(dirname(path)) !== dirname(path)) return setAside(dirname(path))
  unlock(dirname(path))
  renameSync(path, `${path}.blocked-${randomBytes(4).toString('hex')}`)
  return [path]
}

/** Puts a reserved path back as it was. Returns it if it had changed. */
export function restoreReserved({ path, target }: Reserved[number]): string[] {
  if (target === undefined) return setAside(path)
  if (linkTarget(path) === target) return []
  setAside(path)
  symlinkSync(target, path)
  return [path]
}

const HARMLESS_LINES = [
  /^\s*$/,
  /^\[(core|user|init|commit|pull|extensions|(remote|branch) "[^"\\]*")\]$/,
  /^\s*(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|objectformat|refstorage|name|email|defaultbranch|gpgsign|url|fetch|tagopt|remote|merge|rebase) *=[^\\]*$/i,
]

/** A git config file without the lines that could make git run a program or look elsewhere. */
function harmlessConfig(text: string): string {
  const isHarmless = (line: string) => HARMLESS_LINES.some((harmless) => harmless.test(line))
  // A key whose heading is gone would fall into the section above it.
  let isSectionKept = true
  const kept = text.split('\n').filter((line) => {
    if (/^\s*\[/.test(line)) isSectionKept = isHarmless(line)
    return line === '' || (isSectionKept && isHarmless(line))
  })
  return kept.join('\n')
}

function disarmConfig(path: string): string[] {
  const text = smallText(path)
  if (text === undefined) return setAside(path)
  const harmless = harmlessConfig(text)
  if (harmless === text) return []
  setAside(path)
  writeFileSync(path, harmless, { flag: 'wx' })
  return [path]
}

function disarmHooks(folder: string): string[] {
  if (!entryAt(folder)?.isDirectory()) return setAside(folder)
  unlock(folder)
  const hooks = readdirSync(folder).filter((name) => !name.includes('.'))
  return hooks.flatMap((name) => setAside(join(folder, name)))
}

/** Leaves a repository that a command made usable, but unable to run a program. Returns what it took out. */
export function disarmRepository(found: string, all: string[]): string[] {
  const folder = basename(found) === 'HEAD' ? dirname(found) : found
  if (realPath(dirname(folder)) !== dirname(folder)) return []
  // The `.git` file of a worktree or submodule may stay, since the folder that it names is guarded.
  if (entryAt(folder)?.isFile() && all.includes(join(gitFolderOf(found), 'HEAD'))) return []
  if (!entryAt(folder)?.isDirectory()) return setAside(folder)
  unlock(folder)
  const commondir = join(folder, 'commondir')
  const isWorktree = /\/\.git\/worktrees$/.test(dirname(folder)) && smallText(commondir) === '../..\n'
  return [
    ...disarmConfig(join(folder, 'config')),
    ...disarmHooks(join(folder, 'hooks')),
    ...setAside(join(folder, 'config.worktree')),
    ...(isWorktree ? [] : setAside(commondir)),
  ]
}
