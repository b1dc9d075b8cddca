import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { isAbsolute, resolve } from 'node:path'
import type { OuterRepository } from './git/outer-repository.js'
import { splitGlob } from './glob-pattern.js'
import { expandHome, isWithin, isWithinAny, realPath } from './paths.js'
import type { SessionSandboxSetup } from './session-sandbox.js'
import { PRIVATE_SYSTEM_FOLDERS, systemPaths, toolchainPaths } from './toolchains.js'
import type { Walls } from './walls.js'

/** Leaves out each path that another one covers. */
const outermost = (paths: string[]): string[] =>
  [...new Set(paths)].filter((path) => !paths.some((other) => other !== path && isWithin(other, path)))

/** As in .gitignore, an entry with no slash matches at any depth. */
function denyRules(entries: string[], workspace: string, roots: string[]) {
  const rules: Pick<Walls, 'hidden' | 'denied'> = { hidden: [], denied: [] }
  for (const entry of entries) {
    const glob = expandHome(entry).replace(/(?<=.)\/(\*\*)?$/, '')
    // Also a glob may be a plain name, such as app/[id].
    rules.hidden.push(realPath(resolve(workspace, glob)))
    const { base, rest } = splitGlob(glob)
    if (!isAbsolute(glob) && (!base || glob.startsWith('**/')))
      rules.denied.push(...roots.map((folder) => ({ folder, glob: `**/${glob.replace(/^\*\*\//, '')}` })))
    else if (/[*?[{]/.test(rest))
      rules.denied.push({ folder: realPath(resolve(workspace, base)), glob: rest })
  }
  return rules
}

/**
 * Turns a session's options into walls. `programs` are what the sandbox itself runs; without them, as in the
 * virtual shell, no system folder is readable. `surveyed` are the folders that may hold the user's secrets.
 */
export function planWalls(
  setup: SessionSandboxSetup,
  temp: string,
  programs?: string[],
  outer?: OuterRepository,
) {
  const workspace = realPath(setup.workspace)
  const workspaces = [setup.workspace, workspace]
  const readable = setup.options.readable.map((path) => resolve(workspace, expandHome(path)))
  // The model can point a symlink in the workspace anywhere, so such a path grants nothing.
  const outside = (paths: string[]) =>
    paths
      .filter((path) => !isWithinAny(workspaces, path) && existsSync(path))
      .map(realPath)
      .filter((path) => !isWithin(workspace, path))
  const granted = outside([...readable, ...setup.readOnly])
  const system = programs ? systemPaths().map(realPath) : []
  // History holds the content of every file, so it is shown only along with the whole working copy.
  const history =
    outer?.mayShowHistory && isWithinAny([workspace, ...granted], outer.top) ? [outer.history] : []
  const tools = programs ? outside([...toolchainPaths(workspaces, system), ...programs, ...history]) : []
  const surveyed = outermost([workspace, ...granted])
  const deny = denyRules(setup.options.deny, workspace, surveyed)
  const appFolders = [homedir(), process.cwd()].map(realPath).filter((path) => isWithinAny(system, path))
  const walls: Walls = {
    workspace,
    ...(setup.workspace !== workspace && { alias: setup.workspace }),
    temp,
    readable: [...new Set([...outermost(system), ...outermost(tools), ...granted])].filter(
      (path) =>
        !isWithinAny(
          deny.hidden.filter((entry) => !isWithin(entry, workspace)),
          path,
        ),
    ),
    readOnly: setup.readOnly.map(realPath).filter((path) => isWithin(workspace, path)),
    hidden: [...setup.hidden.map(realPath), ...deny.hidden, ...PRIVATE_SYSTEM_FOLDERS, ...appFolders],
    denied: deny.denied,
    revealed: [...readable, ...granted],
  }
  return { walls, surveyed }
}
