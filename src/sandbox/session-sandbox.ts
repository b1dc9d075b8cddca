import type { Meta } from '../conversation/messages.js'
import { describeBackend, expectedBackend } from './choose-backend.js'
import { jobsOf } from './jobs.js'
import type { LocalSandbox } from './local-sandbox.js'
import type { BackendName, SandboxSettings } from './options.js'
import { realPath } from './paths.js'
import type { Sandbox } from './sandbox.js'

export interface SessionSandboxSetup {
  options: SandboxSettings
  sessionId: string
  meta: Meta
  /** An absolute path. The folder is made at first use. */
  workspace: string
  /** Files and folders that can be neither read nor written, even in the workspace. */
  hidden: string[]
  /** Files and folders that can be read and never written. */
  readOnly: string[]
  onStart?(info: { backend: BackendName; advice?: string }): void
}

export interface SessionSandbox extends Sandbox {
  hasJobs(): boolean
}

/** A back end that comes with turnwise. Its code is loaded, and its process started, at first use. */
function builtIn(setup: SessionSandboxSetup, choice: BackendName | 'auto'): Sandbox {
  const { workspace, options } = setup
  let expected: BackendName | undefined
  let realWorkspace: string | undefined
  let starting: Promise<LocalSandbox> | undefined
  let started: LocalSandbox | undefined
  let closed = false
  const backend = () => (expected ??= expectedBackend(choice, workspace))

  async function start(): Promise<LocalSandbox> {
    const { startLocalSandbox } = await import('./local-sandbox.js')
    started = await startLocalSandbox(setup, backend())
    return started
  }

  function local(): Promise<LocalSandbox> {
    if (closed) throw new Error('The sandbox was closed.')
    starting ??= start().catch((error) => {
      starting = undefined
      throw error
    })
    return starting
  }

  return {
    get description() {
      return describeBackend(backend(), options.network)
    },
    get workspace() {
      realWorkspace ??= realPath(workspace)
      return realWorkspace
    },
    get tempDir() {
      return started?.tempDir
    },
    get network() {
      return backend() === 'host' || (options.network && backend() !== 'virtual')
    },
    exec: async (command, execOptions) => (await local()).exec(command, execOptions),
    ripgrep: async (args, path, execOptions) => (await local()).ripgrep(args, path, execOptions),
    readFile: async (path, range) => (await local()).readFile(path, range),
    writeFile: async (path, data) => (await local()).writeFile(path, data),
    async close() {
      closed = true
      await (await starting?.catch(() => undefined))?.close()
    },
  }
}

/** An app's own back end. One that is given as an object serves every session, so no session closes it. */
function custom(sandbox: Sandbox, owned: boolean): Sandbox {
  const { description, workspace, tempDir, network } = sandbox
  return {
    ...{ description, workspace, tempDir, network },
    exec: sandbox.exec.bind(sandbox),
    ripgrep: sandbox.ripgrep?.bind(sandbox),
    readFile: sandbox.readFile.bind(sandbox),
    writeFile: sandbox.writeFile.bind(sandbox),
    close: async () => (owned ? sandbox.close() : undefined),
  }
}

/** The sandbox of one session. Making it starts no process and makes no folder. */
export function sessionSandbox(setup: SessionSandboxSetup): SessionSandbox {
  const { options, sessionId, meta, workspace } = setup
  const { backend } = options
  let sandbox: Sandbox
  if (typeof backend === 'string') sandbox = builtIn(setup, backend)
  else if (typeof backend === 'function') sandbox = custom(backend({ sessionId, meta, workspace }), true)
  else sandbox = custom(backend, false)
  const closeBackend = sandbox.close
  return Object.assign(sandbox, {
    hasJobs: () => [...jobsOf(sandbox).values()].some((job) => job.running),
    async close() {
      await Promise.all([...jobsOf(sandbox).values()].map((job) => job.stop()))
      await closeBackend()
    },
  })
}
