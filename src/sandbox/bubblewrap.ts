import { execFile } from 'node:child_process'
import { dirname } from 'node:path'
import { entryAt, foldersBetween, isWithin, isWithinAny, realPath } from './paths.js'
import { systemPaths } from './toolchains.js'
import { grantFor, scaffoldsOf, type Walls } from './walls.js'

const ISOLATION = '--die-with-parent --new-session --unshare-all --cap-drop ALL'.split(' ')
// In a namespace of its own, a command could shed the mounts that keep a file from being renamed.
const NO_NESTING = ['--unshare-user', '--disable-userns']
const KERNEL_FOLDERS = [
  ['--proc', '/proc'],
  ['--dev', '/dev'],
  ['--ro-bind', '/proc/sys', '/proc/sys'],
]

/** Runs a program to see whether it can. Resolves to why it failed, if it did. */
export const tryRunning = (program: string, args: string[]): Promise<string | undefined> =>
  new Promise((done) => {
    execFile(program, args, { timeout: 20_000, env: {} }, (error, _stdout, stderr) =>
      done(error ? stderr.trim() || error.message : undefined),
    )
  })

/** The strongest flags that this bubblewrap runs with here. One that is installed may still be forbidden. */
export async function probeBubblewrap(program: string): Promise<string[]> {
  let failure: string | undefined
  for (const flags of [[...ISOLATION, ...NO_NESTING], ISOLATION]) {
    const mounts = ['--ro-bind', '/', '/', ...KERNEL_FOLDERS.flat()]
    failure = await tryRunning(program, [...flags, ...mounts, '/bin/sh', '-c', ':'])
    if (!failure) return flags
  }
  throw new Error(failure)
}

/** Of the hidden paths, those that would show without a mask. */
export function pathsToMask(walls: Walls, envFiles: string[]): string[] {
  const paths = [...new Set([...walls.hidden, ...envFiles])]
  return paths.filter((path) => {
    const root = grantFor(walls, path)
    if (!root || root === path) return false
    return !walls.hidden.some(
      (outer) => outer !== path && outer.length > root.length && isWithin(outer, path),
    )
  })
}

/** The mounts that make the walls. */
export function bubblewrapMounts(walls: Walls, masks: { path: string; source?: string }[]): string[] {
  const { workspace, alias } = walls
  const readOnly = walls.readOnly.filter(
    (path) => entryAt(path)?.isSymbolicLink() === false && !masks.some((mask) => isWithin(mask.path, path)),
  )
  const granted = [workspace, ...walls.readable]
  // A folder with a mount on it cannot be renamed, which would carry a guarded path out from under its rule.
  // The workspace's own mount then covers these, so that files still move freely in and out of them.
  const guarded = [...readOnly, ...masks.map(({ path }) => path)]
  const pinned = new Set(guarded.flatMap((path) => foldersBetween(workspace, path)))
  const pins = [...pinned].sort((a, b) => b.length - a.length).flatMap((path) => ['--bind', path, path])
  const bindWorkspace = ['--bind', workspace, workspace]
  // Mount points must not be made in the private /tmp, where a command could swap them for symlinks.
  const scaffolds = scaffoldsOf(walls)
  const links = systemPaths().filter((path) => realPath(path) !== path && !isWithinAny(granted, path))
  if (alias && dirname(alias) !== '/tmp' && !isWithinAny([...granted, ...links], alias)) links.push(alias)

  const mounts = [
    ['--bind', walls.temp, '/tmp'],
    ...KERNEL_FOLDERS,
    ...links.map((path) => ['--symlink', path === alias ? workspace : realPath(path), path]),
    ...scaffolds.map((path) => ['--tmpfs', path]),
    ...walls.readable.map((path) => ['--ro-bind-try', path, path]),
    [...(pins.length ? [...bindWorkspace, ...pins] : []), ...bindWorkspace],
    ...readOnly.map((path) => ['--ro-bind', path, path]),
    ...masks.map(({ path, source }) => (source ? ['--ro-bind', source, path] : ['--tmpfs', path])),
  ]
  const depth = (mount: string[]) => mount.at(-1)?.length ?? 0
  const sealed = [...scaffolds, ...masks.flatMap(({ path, source }) => (source ? [] : path)), '/']
  return [
    ...mounts.sort((a, b) => depth(a) - depth(b)).flat(),
    ...sealed.flatMap((path) => ['--remount-ro', path]),
    ...['--chdir', workspace],
  ]
}
