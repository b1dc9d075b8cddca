import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { closeSync, existsSync, writeFileSync } from 'node:fs'
import type { Socket } from 'node:net'
import { constants } from 'node:os'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { attempt } from '../attempt.js'
import type { Outcome, ProcessSetup } from '../protocol.js'
import type { ExecOptions } from '../sandbox.js'
import { takePipe } from './pipes.js'
import { COMMAND_MARK, kill, killTree } from './process-tree.js'

export type RunOptions = Required<ExecOptions>

/** How long output may trail a command's end, as it does through `> >(tee log)`. */
const TRAILING_MS = 100
/** Linux takes no longer argument. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1
const LEFTOVERS =
  'Processes that the command left running were ended. Use background: true for one that must stay.'
const BASH = existsSync('/bin/bash') ? '/bin/bash' : 'bash'

const SANDBOX_MARK = randomUUID()

let running = 0
let shellsStarted = 0

/** Whether the streams end soon. What a pipe already holds is read either way. */
async function drained(readers: Socket[]): Promise<boolean> {
  const open = () => readers.filter((reader) => !reader.destroyed)
  if (open().length === 0) return true
  let timer: NodeJS.Timeout | undefined
  const late = new Promise((done) => {
    timer = setTimeout(done, TRAILING_MS)
  })
  await Promise.race([
    Promise.allSettled(open().map((reader) => once(reader, 'close'))),
    late.then(() => setImmediate()),
  ])
  clearTimeout(timer)
  return open().length === 0
}

/** Runs a program with no stdin. When it ends, so does every process that it started. */
export async function runProgram(
  program: string,
  args: string[],
  setup: ProcessSetup,
  options: RunOptions,
): Promise<Outcome> {
  const isShell = program === BASH
  const mark = `${SANDBOX_MARK}-${isShell && ++shellsStarted}.`
  const pipes =
    isShell && process.platform === 'linux' ? [0, 1].map(() => takePipe(setup.temp, setup.env)) : []
  const child = spawn(program, args, {
    cwd: setup.workspace,
    env: { ...setup.env, [COMMAND_MARK]: mark },
    stdio: ['ignore', pipes[0]?.write ?? 'pipe', pipes[1]?.write ?? 'pipe'],
    detached: true,
    windowsHide: true,
  })
  for (const pipe of pipes) closeSync(pipe.write)
  const readers = (['stdout', 'stderr'] as const).map((stream, at) =>
    (pipes[at]?.reader ?? (child[stream] as Socket)).on('data', (chunk) => options.onOutput(stream, chunk)),
  )

  function endProcesses(): void {
    if (!child.pid) return
    if (!isShell) child.kill('SIGKILL')
    // The second test keeps this from ever reaching past a sandbox's own process namespace.
    else if (running === 1 && setup.ownsAllProcesses && process.pid === 2) kill(-1)
    else if (options.signal.aborted) killTree(mark, child.pid)
    else kill(-child.pid)
  }

  running++
  options.signal.addEventListener('abort', endProcesses)
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
    const groupLives = () => attempt(() => process.kill(-Number(child.pid), 0))
    const leftovers = !(await drained(readers)) || (isShell && groupLives())
    endProcesses()
    return { exitCode: code ?? 128 + constants.signals[signal], notes: leftovers ? [LEFTOVERS] : [] }
  } finally {
    running--
    for (const reader of readers) reader.destroy()
  }
}

/** Ends the daemons that commands left behind. In a namespace, they end with this process. */
export function endDaemons(setup: ProcessSetup): void {
  if (shellsStarted > 0 && !setup.ownsAllProcesses) killTree(SANDBOX_MARK)
}

export function runShell(command: string, setup: ProcessSetup, options: RunOptions): Promise<Outcome> {
  if (command.includes('\0'))
    throw new Error("A command cannot hold a NUL character. Write it as printf '\\0'.")
  if (Buffer.byteLength(command) <= MAX_ARGUMENT_BYTES)
    return runProgram(BASH, ['-c', '--', command], setup, options)
  const script = join(setup.temp, `command-${randomUUID()}.sh`)
  writeFileSync(script, command)
  return runProgram(BASH, [script], setup, options)
}
