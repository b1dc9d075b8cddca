import type { RipgrepOptions, Sandbox } from '../../sandbox/sandbox.js'
import type { ToolContext } from '../define-tool.js'
import { outputRoom } from '../output-room.js'
import { type Narrowed, narrowByGlob } from './narrow-by-glob.js'

const TIMEOUT_MS = 60_000

/** ripgrep's errors suggest flags that the model cannot pass. */
const FLAG_ADVICE = /Consider enabling.*/s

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
async function runSearch(
  request: Search,
  { path, args, only, keep }: Narrowed,
  { sandbox, signal, outputLimit }: ToolContext,
) {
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
      throw new Error(
        `The search failed. ${complaint.trim().replace(FLAG_ADVICE, 'Use a simpler pattern, on one line.')}`,
      )
  } catch (error) {
    if (signal.aborted || !enough.signal.aborted) throw error
  } finally {
    clearTimeout(timer)
  }
  return { records, notice: enough.signal.aborted ? [`[${enough.signal.reason.message}]`] : [] }
}

/** A glob whose brackets find nothing as a set of letters is tried with them as text, as in `app/[id]/*`. */
export async function search(request: Search, context: ToolContext) {
  const { glob, path } = request
  const run = async (plainBrackets: boolean) =>
    runSearch(request, narrowByGlob(glob, path, context.sandbox.workspace, plainBrackets), context)
  if (!glob?.includes('[')) return run(false)
  const found = await run(false).catch(() => undefined)
  return found && found.records.length + found.notice.length > 0 ? found : run(true)
}
