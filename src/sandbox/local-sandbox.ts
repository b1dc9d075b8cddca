import { homedir } from 'node:os'
import { messageOf } from '../conversation/errors.js'
import { adviceFor, describeBackend } from './choose-backend.js'
import { collect } from './collect-output.js'
import type { Connection } from './connection.js'
import { type Probed, prepare, probe } from './launch.js'
import type { BackendName } from './options.js'
import { isWithin, realPath } from './paths.js'
import { privateFolder } from './private-folder.js'
import { MAX_TRANSFER_BYTES } from './protocol.js'
import type { ByteRange, ExecOptions, ExecResult, RipgrepOptions } from './sandbox.js'
import type { SessionSandboxSetup } from './session-sandbox.js'

const SWEEP_EVERY_MS = 500
const GIT_FATAL = 128
const RESTARTED = 'The sandbox was restarted to guard a new or replaced file, such as .env or .git/config.'

/** Starts the expected back end or, for `'auto'`, the virtual shell if that one does not run here. */
export async function startLocalSandbox(session: SessionSandboxSetup, expected: BackendName) {
  const { workspace, options, onStart } = session
  if (expected !== 'host' && isWithin(realPath(workspace), realPath(homedir())))
    throw new Error(
      `The workspace ${workspace} contains the home folder, so it is refused. Use a project's folder.`,
    )
  let failure: string | undefined
  const probed = await probe(expected, workspace).catch((error) => {
    failure = messageOf(error)
    if (options.backend === 'auto') return probe('virtual', workspace)
    throw new Error(
      `The ${expected} sandbox does not run here (${failure}). Install it, or choose another back end.`,
    )
  })
  const { backend } = probed
  const notes = failure ? [`Your shell is not the one described. ${describeBackend(backend, false)}`] : []
  const sandbox = new LocalSandbox(probed, session, notes)
  const advice = backend === 'virtual' && options.backend === 'auto' ? adviceFor(failure) : sandbox.gitLimit
  onStart?.({ backend, ...(advice && { advice }) })
  return sandbox
}

/** A back end on this machine: one process, started when needed, that runs commands and file operations. */
export class LocalSandbox {
  private readonly folder = privateFolder()
  private readonly backend: ReturnType<typeof prepare>
  private connection: Connection | undefined
  private queue: Promise<unknown> = Promise.resolve()
  private readonly commands = new Set<Promise<unknown>>()
  private closed = false
  private hasRunGit = false

  constructor(
    probed: Probed,
    session: SessionSandboxSetup,
    /** What the next command's result will tell the model. */
    private readonly notes: string[],
  ) {
    try {
      this.backend = prepare(probed, session, this.folder.path)
    } catch (error) {
      this.folder.remove().catch(() => {})
      throw error
    }
  }

  get tempDir(): string {
    return this.backend.tempDir
  }

  get gitLimit(): string | undefined {
    return this.backend.gitLimit
  }

  async exec(command: string, options?: ExecOptions): Promise<ExecResult> {
    const connection = await this.connect({ refit: true })
    if (this.backend.guard) this.folder.setBusy(true)
    const sweeping = setInterval(() => this.sweep(), SWEEP_EVERY_MS)
    const running = collect(connection, { op: 'exec', command }, options).finally(async () => {
      clearInterval(sweeping)
      await this.sweep()
      this.commands.delete(running)
      if (this.backend.guard) this.folder.setBusy(this.commands.size > 0)
    })
    this.commands.add(running)
    const result = await running
    const notes = [...(result.notes ?? []), ...this.notes.splice(0)]
    if (this.gitLimit && /\bgit\s/.test(command)) {
      if (!this.hasRunGit || result.exitCode === GIT_FATAL) notes.push(this.gitLimit)
      this.hasRunGit = true
    }
    return { ...result, notes }
  }

  async ripgrep(args: string[], path: string, options?: RipgrepOptions): Promise<ExecResult> {
    return collect(await this.connect(), { op: 'ripgrep', args, path, only: options?.only }, options)
  }

  async readFile(path: string, range: ByteRange = {}): Promise<Uint8Array> {
    return (await (await this.connect()).call({ op: 'read', path, range })).payload
  }

  async writeFile(path: string, data: Uint8Array | string): Promise<void> {
    const bytes = typeof data === 'string' ? Buffer.from(data) : data
    if (bytes.length > MAX_TRANSFER_BYTES)
      throw new Error(`Cannot write ${path}: one write takes 64 MB at most.`)
    await (await this.connect()).call({ op: 'write', path }, {}, bytes)
  }

  async close(): Promise<void> {
    this.closed = true
    await this.inTurn(async () => this.connection?.close('The sandbox was closed.'))
    await Promise.allSettled(this.commands)
    this.backend.guard?.close()
    await this.folder.remove()
  }

  /** Starting, refitting and sweeping must not overlap. */
  private inTurn<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = this.queue.then(step)
    this.queue = result.catch(() => {})
    return result
  }

  private connect({ refit = false } = {}): Promise<Connection> {
    const { guard } = this.backend
    return this.inTurn(async () => {
      if (this.closed) throw new Error('The sandbox was closed.')
      if (refit && this.connection && !this.connection.ended) {
        if (this.commands.size > 0) await this.sweepNow()
        if (await guard?.isOutgrown()) {
          if (this.commands.size > 0)
            this.notes.push(`${RESTARTED} Background jobs are gone: start them again.`)
          await this.connection.close(RESTARTED)
        }
      }
      if (this.connection && !this.connection.ended) return this.connection
      if (this.commands.size > 0) await this.sweepNow()
      this.connection = await this.backend.connect()
      return this.connection
    })
  }

  private sweep(): Promise<void> {
    return this.inTurn(() => this.sweepNow()).catch((error) => {
      this.notes.splice(
        0,
        Number.POSITIVE_INFINITY,
        `The sandbox could not check git's files: ${messageOf(error)}`,
      )
    })
  }

  private async sweepNow(): Promise<void> {
    const undone = (await this.backend.guard?.sweep()) ?? []
    if (undone.length > 0 && this.notes.length < 5)
      this.notes.push(
        `Undone, as git's hooks and config and the agent's own files are read-only: ${undone.slice(0, 5).join(', ')}.`,
      )
  }
}
