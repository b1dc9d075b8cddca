import { basename, dirname, join, relative, resolve } from 'node:path'
import { messageOf } from '../../conversation/errors.js'
import { entryAt, isWithin, isWithinAny, realPath } from '../paths.js'
import type { ProcessSetup } from '../protocol.js'
import { grantFor, scaffoldsOf, wallChecks } from '../walls.js'

/**
 * Gives the real path behind a path that the model wrote, or throws if the walls forbid its use.
 * With `follow` false, a symlink stands for itself.
 */
export type Locate = (path: string, use: 'read' | 'write', follow?: boolean) => string

/** An error that `explain` gives as it is. */
export const refusal = (code: string, reason: string) => Object.assign(new Error(reason), { code, reason })

const REASONS: Record<string, string> = {
  ENOENT: 'no such file or folder. Use glob to find it',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EROFS: 'it is read-only',
  EBUSY: 'it is read-only',
  ENOTDIR: 'a part of its path is a file, not a folder',
  EEXIST: 'a part of its path is a file, not a folder',
  ELOOP: 'its symlinks form a loop',
  ENOSPC: 'the disk is full',
  ENAMETOOLONG: 'its name is too long',
}

/** Why a file operation failed, in words for a model. */
export function explain(error: unknown): string {
  const { code = '', reason } = error as { code?: string; reason?: string }
  return reason ?? REASONS[code] ?? messageOf(error)
}

export function locator({ workspace, temp, walls, virtual, env }: ProcessSetup): Locate {
  const checks = walls && wallChecks(walls)
  const scaffolds = walls ? scaffoldsOf(walls) : []

  function absolute(path: string): string {
    const expanded = path
      .replace(/^~(?=\/|$)/, env.HOME ?? '~')
      .replace(/^\$TMPDIR(?=\/|$)/, env.TMPDIR ?? temp)
    // As in bash, `link/..` is the folder above the link's target.
    const up = /^(.+?)\/\.\.(\/.*|$)/.exec(expanded)
    if (up && !virtual) return absolute(dirname(realPath(absolute(up[1] as string))) + up[2])
    const resolved = resolve(workspace, expanded)
    const inVirtualTemp =
      virtual && walls && isWithin(resolve('/tmp'), resolved) && !grantFor(walls, resolved)
    return inVirtualTemp && !isWithinAny(scaffolds, resolved)
      ? join(temp, relative('/tmp', resolved))
      : resolved
  }

  return (path, use, follow = true) => {
    if (path.includes('\0')) throw refusal('EINVAL', 'a path cannot hold a NUL character')
    const named = absolute(path)
    const real = follow ? realPath(named) : join(realPath(dirname(named)), basename(named))
    const isFolder = entryAt(real)?.isDirectory() ?? false
    const why = use === 'read' ? checks?.whyUnreadable : checks?.whyUnwritable
    const hiddenName = real !== named && checks?.isEnvFile(named, isFolder)
    const reason = hiddenName ? 'the sandbox hides it' : why?.(real, isFolder)
    if (reason) throw refusal('EACCES', reason)
    return real
  }
}
