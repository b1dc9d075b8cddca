import { basename, sep } from 'node:path'
import { globPattern, literal } from './glob-pattern.js'
import { isWithin, isWithinAny } from './paths.js'

/** What a sandbox may touch. Every path is absolute and, but for `alias`, has its symlinks followed. */
export interface Walls {
  workspace: string
  /** The app's name for the workspace, if that leads through a symlink. */
  alias?: string
  temp: string
  /** Folders and files outside the workspace that can be read. */
  readable: string[]
  /** Parts of the workspace that cannot be written. */
  readOnly: string[]
  /** Neither readable nor writable, but for a workspace or readable path that lies deeper. */
  hidden: string[]
  denied: { folder: string; glob: string }[]
  /** `.env` files that the app chose to show. */
  revealed: string[]
}

/** The folder of turnwise's own data, in this workspace or one nested in it. */
export const DATA_FOLDER = '.turnwise'

const isEnvName = (name: string): boolean => /^\.env($|\.(?!example$))/i.test(name)

export const deniedPattern = ({ folder, glob }: Walls['denied'][number]): string =>
  `^${literal(folder === sep ? '' : folder)}/${globPattern(glob)}(/|$)`

/** The deepest path that grants access to `path`. */
export function grantFor(walls: Walls, path: string): string | undefined {
  let deepest: string | undefined
  for (const root of [walls.workspace, walls.temp, ...walls.readable])
    if (isWithin(root, path) && root.length > (deepest?.length ?? 0)) deepest = root
  return deepest
}

/** The folders in /tmp that only lead to something granted. They are no part of the sandbox's own /tmp. */
export function scaffoldsOf({ workspace, alias, readable }: Walls): string[] {
  const granted = [workspace, ...readable]
  const leading = [...granted, alias ?? ''].flatMap((path) => /^\/tmp\/[^/]+(?=\/)/.exec(path)?.[0] ?? [])
  return [...new Set(leading)].filter((path) => !isWithinAny(granted, path))
}

/** The checks that every back end shares. Each takes a real path. */
export function wallChecks(walls: Walls) {
  const denied = walls.denied.map((rule) => new RegExp(deniedPattern(rule), 'i'))
  const isDenied = (path: string) => denied.some((rule) => rule.test(path.replaceAll(sep, '/')))
  // A folder named .env is a Python environment, not a secret.
  const isEnvFile = (path: string, isFolder: boolean) =>
    !isFolder && isEnvName(basename(path)) && !walls.revealed.includes(path)
  const passesThrough = (name: string, root: string, path: string) =>
    path.slice(root.length).toLowerCase().split(sep).includes(name)

  const scaffolds = scaffoldsOf(walls)

  function rootOf(path: string): string | undefined {
    const root = grantFor(walls, path)
    return root === '/tmp' && isWithinAny(scaffolds, path) ? undefined : root
  }

  function whyUnreadable(path: string, isFolder: boolean): string | undefined {
    const root = rootOf(path)
    if (!root) return 'it is outside the workspace'
    const hidden =
      walls.hidden.some((entry) => entry.length > root.length && isWithin(entry, path)) ||
      passesThrough(DATA_FOLDER, root, path) ||
      isDenied(path) ||
      (root !== walls.temp && isEnvFile(path, isFolder))
    return hidden ? 'the sandbox hides it' : undefined
  }

  function whyUnwritable(path: string, isFolder: boolean): string | undefined {
    const root = rootOf(path)
    if (root !== walls.workspace && root !== walls.temp) return 'it is outside the workspace'
    if (passesThrough('.git', root, path) || isWithinAny(walls.readOnly, path)) return 'it is read-only'
    return whyUnreadable(path, isFolder)
  }

  return { isDenied, isEnvFile, whyUnreadable, whyUnwritable }
}
