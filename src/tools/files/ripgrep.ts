import { posix } from 'node:path'
import { runInNewContext } from 'node:vm'
import { globPattern, splitGlob } from '../../sandbox/glob-pattern.js'
import type { ExecOptions, Sandbox } from '../../sandbox/sandbox.js'
import type { ToolContext } from '../define-tool.js'
import { outputRoom } from '../output-room.js'

const TIMEOUT_MS = 60_000
const MATCH_TIMEOUT_MS = 2000
const COMMON = [
  '--no-config',
  '--hidden',
  '--no-require-git',
  '--no-ignore-messages',
  '--null',
  '--glob=!.git',
]

/** One search. ripgrep's output is records that end with `separator`, each starting with a path. */
export interface Search {
  args: string[]
  path: string
  glob?: string
  separator: '\n' | '\0'
}

const quoted = (word: string) => `'${word.replaceAll("'", "'\\''")}'`

const ripgrep = (sandbox: Sandbox, args: string[], path: string, options: ExecOptions) =>
  sandbox.ripgrep?.(args, path, options) ??
  sandbox.exec(['rg', ...args, '--', path].map(quoted).join(' '), options)

/** ripgrep's --glob would override .gitignore. So a file type picks the names, and folders are matched here. */
function narrow({ path, glob = '**' }: Search, workspace = '/') {
  const excludes = glob.startsWith('!')
  if (excludes) return { path, args: [`--glob=${glob}`] }
  const { base, rest } = /^(\/|\.\.\/)/.test(glob)
    ? splitGlob(glob)
    : { base: '', rest: glob.replace(/^\.\//, '') }
  const folder = base.startsWith('/') ? base : base ? posix.join(path, base) : path
  const whole = rest.endsWith('/') ? `${rest}**` : rest
  const name = whole.slice(whole.lastIndexOf('/') + 1)
  const plainName = !/\{[^}]*\//.test(whole) && !name.includes(':')
  const args = plainName && !/^\*+$/.test(name) ? [`--type-add=wanted:${name}`, '--type=wanted'] : []
  const pattern = globPattern(base || whole.includes('/') ? whole : `**/${whole}`)
  if (plainName && (whole === `**/${name}` || (whole === name && !base))) return { path: folder, args }
  const from = posix.resolve(workspace, folder)
  const matcher = new RegExp(`^${pattern}$`, 's')
  const prefixes = [`${posix.relative(workspace, from)}/`, `${from}/`]
  const matches = (file: string) => {
    const prefix = prefixes.find((start) => file.startsWith(start)) ?? ''
    // Models write a glob from the searched folder, or from the workspace.
    return matcher.test(file.slice(prefix.length)) || (!base && prefix !== '' && matcher.test(file))
  }
  return { path: folder, args, matches }
}

/** A glob can be written to take for ever, and this runs on the app's own thread. */
function withinTime<Result>(work: () => Result): Result {
  try {
    return runInNewContext('work()', { work }, { timeout: MATCH_TIMEOUT_MS })
  } catch {
    throw new Error('The glob takes too long to match. Use fewer wildcards.')
  }
}

/** The records that fit in a result, and a notice if they are not all. The search ends once they are found. */
export async function search(request: Search, { sandbox, signal, outputLimit }: ToolContext) {
  const { path, args, matches } = narrow(request, sandbox.workspace)
  const risky = (request.glob?.match(/\*+|\{/g)?.length ?? 0) > 3
  const room = outputRoom(outputLimit)
  const records: string[] = []
  const enough = new AbortController()
  const decoder = new TextDecoder()
  let [unfinished, complaint, free] = ['', '', room.bytes]

  function take(text: string): void {
    const found = (unfinished + text).split(request.separator)
    unfinished = found.pop()?.slice(0, room.bytes) ?? ''
    const all = found.map((record) => (record.startsWith('./') ? record.slice(2) : record))
    const pick = () => all.filter((record) => matches?.(record.split('\0', 1)[0] as string) ?? true)
    for (const record of matches && risky ? withinTime(pick) : pick()) {
      free -= Buffer.byteLength(record) + 1
      if (free < 0 || records.length === room.lines)
        throw new Error('There are more results. Narrow the pattern or the path to get them.')
      records.push(record)
    }
  }

  function onOutput(stream: string, chunk: Uint8Array): void {
    try {
      if (stream === 'stderr') complaint = (complaint + Buffer.from(chunk)).slice(0, 300)
      else if (!enough.signal.aborted) take(decoder.decode(chunk, { stream: true }))
    } catch (error) {
      enough.abort(error)
    }
  }

  const timer = setTimeout(
    () => enough.abort(new Error('The search was stopped after 60 s. Narrow the path.')),
    TIMEOUT_MS,
  )
  try {
    const options = { signal: AbortSignal.any([signal, enough.signal]), onOutput }
    const result = await ripgrep(sandbox, [...COMMON, ...request.args, ...args], path, options)
    for (const stream of ['stdout', 'stderr'] as const) onOutput(stream, Buffer.from(result[stream]))
    const unreadable = /os error \d+/.test(complaint) && !complaint.includes('os error 2)')
    if (
      result.exitCode > 1 &&
      records.length === 0 &&
      !unreadable &&
      !complaint.includes('No files were searched')
    )
      throw new Error(`The search failed. ${complaint.trim()}`)
  } catch (error) {
    if (signal.aborted || !enough.signal.aborted) throw error
  } finally {
    clearTimeout(timer)
  }
  return { records, notice: enough.signal.aborted ? [`[${enough.signal.reason.message}]`] : [] }
}
