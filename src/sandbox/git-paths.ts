import { readFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { gitSettings } from './git-config.js'
import { entryAt, realPath } from './paths.js'

/** The entries of a git folder that decide which programs git runs. */
const CONTROLS = ['hooks', 'config', 'config.worktree', 'commondir']

/** A small regular file's text. The model may have left a pipe or a huge file in its place. */
export function smallText(path: string): string | undefined {
  const entry = entryAt(path)
  return entry?.isFile() && entry.size < 1_000_000 ? readFileSync(path, 'utf8') : undefined
}

/** The git folder behind what the survey found: a `.git` folder, file or symlink, or an inner `HEAD`. */
export function gitFolderOf(found: string): string {
  if (basename(found) === 'HEAD') return dirname(found)
  const target = /^gitdir: (.*)/.exec(smallText(found) ?? '')?.[1]
  return target ? resolve(dirname(found), target) : found
}

/** Every path, present or not, through which a repository could make the user's git run a program. */
export async function gitControlPaths(found: string, workspace: string): Promise<string[]> {
  const paths = CONTROLS.map((name) => join(realPath(gitFolderOf(found)), name))
  if (basename(found) === 'HEAD') return paths
  if (!entryAt(found)?.isDirectory()) paths.push(found)
  for (const { key, path } of await gitSettings(dirname(found), workspace)) {
    // Husky's hooks, in .husky/_, run the scripts one folder up.
    if (key === 'core.hookspath') paths.push(basename(path) === '_' ? dirname(path) : path)
    if (/^include(if\..*)?\.path$/.test(key)) paths.push(path)
  }
  return paths
}
