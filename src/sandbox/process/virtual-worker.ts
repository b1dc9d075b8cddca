// The thread that runs just-bash. It reaches the disk only by asking the sandbox process.
import { posix } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { Bash, type FileContent, type IFileSystem, InMemoryFs, parse, type StatementNode } from 'just-bash'
import { messageOf } from '../../conversation/errors.js'
import type { VirtualFiles } from './virtual-files.js'
import type { FromWorker, ToWorker } from './virtual-shell.js'

const MAX_OUTPUT_BYTES = 16 * 2 ** 20
const port = parentPort as MessagePort
const post = (message: FromWorker) => port.postMessage(message)
const calls = new Map<number, (reply: Extract<ToWorker, { call: number }>) => void>()
const stopping = new AbortController()
let lastCall = 0

function ask(method: keyof VirtualFiles, ...args: unknown[]): Promise<never> {
  return new Promise((resolve, reject) => {
    calls.set(++lastCall, ({ value, error, code }) =>
      error ? reject(Object.assign(new Error(error), { code })) : resolve(value as never),
    )
    post({ call: lastCall, method, args })
  })
}

type Encoding = BufferEncoding | { encoding?: BufferEncoding | null }
const encodingOf = (options?: Encoding) =>
  (typeof options === 'string' ? options : options?.encoding) ?? 'utf8'
const bytesOf = (content: FileContent, options?: Encoding) =>
  typeof content === 'string' ? Buffer.from(content, encodingOf(options)) : content

const FORWARDED =
  'stat lstat readdir readlink realpath mkdir createExclusive chmod utimes symlink link mv rm cp'.split(' ')
const disk = {
  ...Object.fromEntries(FORWARDED.map((method) => [method, ask.bind(null, method as keyof VirtualFiles)])),
  readFileBuffer: (path: string) => ask('read', path),
  readFile: async (path: string, options?: Encoding) =>
    Buffer.from((await ask('read', path)) as Uint8Array).toString(encodingOf(options)),
  writeFile: (path: string, content: FileContent, options?: Encoding) =>
    ask('write', path, bytesOf(content, options)),
  appendFile: (path: string, content: FileContent, options?: Encoding) =>
    ask('append', path, bytesOf(content, options)),
  exists: (path: string) => ask('stat', path).then(Boolean, () => false),
}

/** The shell's own commands and devices live in memory, and all else on disk. */
function fileSystem(): IFileSystem {
  const memory = new InMemoryFs()
  const routed = Object.entries(disk).map(([method, onDisk]) => [
    method,
    (path: string, ...rest: unknown[]) => {
      if (path === '/dev/null' && /^(write|append)File$/.test(method)) return Promise.resolve()
      const inMemory =
        /^\/(dev|proc|bin|usr\/bin)(\/|$)/.test(path) && !posix.resolve(path).startsWith(workerData.cwd)
      return Reflect.apply(inMemory && method !== 'symlink' ? Reflect.get(memory, method) : onDisk, memory, [
        path,
        ...rest,
      ])
    },
  ])
  return {
    ...Object.fromEntries(routed),
    resolvePath: posix.resolve,
    getAllPaths: () => [],
    mkdirSync: memory.mkdirSync.bind(memory),
    writeFileSync: memory.writeFileSync.bind(memory),
  }
}

// just-bash drops the output of a command that is aborted, but not of one that exits.
const STOPPABLE_SLEEP = parse('sleep() { command sleep "$@" && turnwise-goes-on || exit; }').statements

/** just-bash would wait for `x &`. As in the other back ends, what nothing waits for is cut short. */
function withoutWaiting(statement: StatementNode): StatementNode {
  if (!statement.background) return statement
  const wrapper = parse('(sleep() { exit 0; })').statements[0] as StatementNode
  const subshell = wrapper.pipelines[0]?.commands[0]
  if (subshell?.type === 'Subshell') subshell.body.push({ ...statement, background: false })
  return wrapper
}

function run(command: string) {
  const bash = new Bash({
    fs: fileSystem(),
    cwd: workerData.cwd,
    env: { ...workerData.env, PATH: '/usr/bin:/bin' },
    executionLimits: { maxOutputSize: MAX_OUTPUT_BYTES },
    sleep: (ms) => setTimeout(ms, undefined, { signal: stopping.signal }).catch(() => {}),
    customCommands: [
      {
        name: 'turnwise-goes-on',
        execute: async () => ({ stdout: '', stderr: '', exitCode: stopping.signal.aborted ? 137 : 0 }),
      },
    ],
  })
  bash.registerTransformPlugin({
    name: 'background',
    transform({ ast }) {
      const statements = /\bwait\b/.test(command) ? ast.statements : ast.statements.map(withoutWaiting)
      return { ast: { ...ast, statements: [...STOPPABLE_SLEEP, ...statements] } }
    },
  })
  return bash.exec(command, { rawScript: true })
}

port.on('message', async (message: ToWorker) => {
  if ('stop' in message) return stopping.abort()
  if ('call' in message) {
    calls.get(message.call)?.(message)
    calls.delete(message.call)
    return
  }
  const failed = (error: unknown) => ({ exitCode: 1, stdout: '', stderr: `bash: ${messageOf(error)}\n` })
  const { exitCode, stdout, stderr } = await run(message.command).catch(failed)
  post({ exitCode, stdout, stderr })
})
