import { basename, dirname, isAbsolute, join } from 'node:path'
import { entryAt, realPath, smallText } from '../paths.js'
import { gitSettings } from './read-settings.js'

/** The entries of a git folder that decide which programs git runs. */
export const GIT_CONTROLS = ['hooks', 'config', 'config.worktree', 'commondir']

/** The git folder behind what the survey found: a `.git` folder, file or symlink, or an inner `HEAD`. */
export function gitFolderOf(found: string): string {
  if (basename(found) === 'HEAD') return dirname(found)
  const target = /^gitdir: ([^\0]*?)[\r\n]*$/.exec(smallText(found) ?? '')?.[1]
  // Not joined, which would take `link/..` for the link's own folder.
  return realPath(!target ? found : isAbsolute(target) ? target : `${dirname(found)}/${target}`)
}

/** Every path, present or not, through which a repository could make the user's git run a program. */
export async function gitControlPaths(found: string, workspace: string): Promise<string[]> {
  const paths = GIT_CONTROLS.map((name) => join(gitFolderOf(found), name))
  if (basename(found) === 'HEAD') return paths
  if (!entryAt(found)?.isDirectory()) paths.push(found)
  for (const { key, path } of await gitSettings(dirname(found), workspace)) {
    // Husky's hooks, in .husky/_, run the scripts one folder up.
    if (key === 'core.hookspath') paths.push(basename(path) === '_' ? dirname(path) : path)
    if (/^include(if\..*)?\.path$/.test(key)) paths.push(path)
  }
  return paths
}
