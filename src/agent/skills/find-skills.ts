import { join, resolve } from 'node:path'
import { realPath } from '../../sandbox/paths.js'
import { findEntry, namesIn } from '../text-file.js'

/** Looked up once, before any command has run, so that no later symlink can widen what the sandbox shows. */
const found = new WeakMap<readonly string[], string[]>()

/** The SKILL.md of each skill. A path is a skill's folder, or a folder of such folders. */
export function skillFiles(paths: readonly string[]): string[] {
  const files = found.get(paths) ?? [...new Set(paths.flatMap((path) => filesUnder(resolve(path))))]
  found.set(paths, files)
  return files
}

function filesUnder(folder: string): string[] {
  const fileIn = (path: string) => findEntry(realPath(path), 'SKILL.md') ?? []
  const own = fileIn(folder)
  if (typeof own === 'string') return [own]
  return namesIn(folder).flatMap((name) => (name.startsWith('.') ? [] : fileIn(join(folder, name))))
}
