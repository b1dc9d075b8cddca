import { posix } from 'node:path'
import { runInNewContext } from 'node:vm'
import { attempt } from '../../sandbox/attempt.js'
import { everythingBut, globPattern, literalGlob, splitGlob } from '../../sandbox/glob-pattern.js'
import { realPath } from '../../sandbox/paths.js'

const MATCH_TIMEOUT_MS = 2000

/** Where to search, what to tell ripgrep, and which of its records to keep. */
export interface Narrowed {
  path: string
  args: string[]
  only?: string
  keep?(records: string[]): string[]
}

/** A glob can be written to take for ever, and this runs on the app's own thread. */
function withinTime(work: () => string[]): string[] {
  try {
    return runInNewContext('work()', { work }, { timeout: MATCH_TIMEOUT_MS })
  } catch {
    throw new Error('The glob takes too long to match. Use fewer wildcards.')
  }
}

/** Keeps the records whose path, after one of `prefixes`, matches. */
function recordFilter(glob: string, prefixes: string[]) {
  const matcher = new RegExp(`^${globPattern(glob)}$`, 's')
  const isCostly = (glob.match(/\*+|\{/g)?.length ?? 0) > 3
  // Most records fail this much cheaper test.
  const literals = glob.split(/\*\*\/|[*?]|\[.*\]|\{.*\}|\\/s)
  const longest = literals.reduce((a, b) => (b.length > a.length ? b : a))
  const matches = (record: string) => {
    const path = (record.split('\0', 1)[0] as string).replace(/^\.\//, '')
    return prefixes.some((prefix) => path.startsWith(prefix) && matcher.test(path.slice(prefix.length)))
  }
  return (records: string[]) => {
    const likely = records.filter((record) => record.includes(longest))
    return isCostly && likely.length > 0 ? withinTime(() => likely.filter(matches)) : likely.filter(matches)
  }
}

/** Keeps ripgrep out of the folders that a glob's plain start rules out. */
function pruning(glob: string): string[] {
  const folders = /^(?:[\w.-]{1,40}\/){0,4}/.exec(glob)?.[0].split('/').slice(0, -1) ?? []
  return folders.flatMap((name, depth) => {
    const others = everythingBut(name).filter(Boolean)
    return others.map((other) => `--glob=!/${[...folders.slice(0, depth), other].join('/')}`)
  })
}

/** A pattern for all files in the folders that a glob names, if ripgrep is sure to read it as we do. */
function wantedFolders(glob: string): string | undefined {
  const folders = glob.slice(0, glob.lastIndexOf('/') + 1).replace(/^(\*\*\/)+/, '')
  if (!/^(([\w.@-]+|\*\*?)\/)+$/.test(folders)) return
  return `**/${folders}${glob.endsWith('/**') ? '**' : '*'}`
}

/** Splits off the folder that an absolute or `../` glob starts in. The workspace's own name holds no wildcard. */
function startingFolder(glob: string, workspace: string): { base: string; rest: string } {
  if (!/^(\/|\.\.\/)/.test(glob)) return { base: '', rest: glob.replace(/^\.\//, '') }
  const own = glob.startsWith(`${workspace}/`) ? workspace : ''
  const { base, rest } = splitGlob(glob.slice(own.length))
  return { base: own + base, rest }
}

/** ripgrep reads a glob with a slash from the workspace, and models also write one from the searched folder. */
function excluding(glob: string, folder: string): string[] {
  const rest = glob.replace(/^\.\//, '')
  const fromFolder = folder && rest.includes('/') ? [`${literalGlob(folder)}/${rest}`] : []
  return [rest, ...fromFolder].map((pattern) => `--glob=!${pattern}`)
}

/** ripgrep's --glob would override .gitignore. So a file type picks the names, and folders are matched here. */
export function narrowByGlob(
  glob: string | undefined,
  path: string,
  workspace = '/',
  plainBrackets = false,
): Narrowed {
  if (!glob) return { path, args: [] }
  if (glob.startsWith('!'))
    return { path, args: excluding(glob.slice(1), posix.relative(workspace, posix.resolve(workspace, path))) }
  const { base, rest: written } = startingFolder(glob, workspace)
  const rest = plainBrackets ? written.replace(/(?<!\\)[[\]]/g, '\\$&') : written
  const folder = base.startsWith('/') ? base : base ? posix.join(path, base) : path
  const whole = (base || glob.includes('/') ? rest : `**/${rest}`).replace(/\/$/, '/**')
  const name = whole.slice(whole.lastIndexOf('/') + 1)
  const isPlainName = !/\{[^}]*\//.test(whole) && !name.includes(':')
  const args = isPlainName && !/^\*+$/.test(name) ? [`--type-add=wanted:${name}`, '--type=wanted'] : []
  const from = posix.resolve(workspace, folder)
  if (from === workspace) args.push(...pruning(whole))
  // Models write a glob from the searched folder, or from the workspace. A built-in back end gives real paths.
  const starts = [from, attempt(() => realPath(from)) ?? from].flatMap((start) => [
    posix.relative(workspace, start),
    start,
  ])
  const keep = recordFilter(whole, [...new Set(starts.map((start) => `${start}/`)), ''])
  if (isPlainName && whole === `**/${name}`) return { path: folder, args }
  return { path: folder, args, only: isPlainName ? wantedFolders(whole) : undefined, keep }
}
