import type { RipgrepOptions, Sandbox } from '../../sandbox/sandbox.js'
import type { ToolContext } from '../define-tool.js'
import { outputRoom } from '../output-room.js'
import { narrowByGlob } from './narrow-by-glob.js'

const TIMEOUT_MS = 60_000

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

const ripgrep = (sandbox: Sandbox, args: string[], path: string, options: RipgrepOptions) =>
  sandbox.ripgrep?.(args, path, options) ??
  sandbox.exec(['rg', ...args, '--', path].map(quoted).join(' '), options)

/** The records that fit in a result, and a notice if they are not all. The search ends once they are found. */
export async function search(request: Search, { sandbox, signal, outputLimit }: ToolContext) {
  const { path, args, only, keep } = narrowByGlob(request.glob, request.path, sandbox.workspace)
  const room = outputRoom(outputLimit)
  const records: string[] = []
  const enough = new AbortController()
  const decoder = new TextDecoder()
  let [unfinished, complaint, free] = ['', '', room.bytes]

  function take(text: string): void {
    const found = (unfinished + text).split(request.separator)
    unfinished = found.pop()?.slice(0, room.bytes) ?? ''
    for (const record of keep?.(found) ?? found) {
      free -= Buffer.byteLength(record) + 1
      if (free < 0 || records.length === room.lines)
        throw new Error('There are more results. Narrow the pattern or the path to get them.')
      records.push(record.replace(/^\.\//, ''))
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
    const options = { signal: AbortSignal.any([signal, enough.signal]), onOutput, only }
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
