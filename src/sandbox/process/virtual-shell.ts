import { Worker } from 'node:worker_threads'
import type { Outcome, ProcessSetup } from '../protocol.js'
import { explain, type Locate } from './locate.js'
import type { RunOptions } from './run-program.js'
import { type VirtualFiles, virtualFiles } from './virtual-files.js'

export type ToWorker =
  { command: string } | { stop: true } | { call: number; value?: unknown; error?: string; code?: string }

export type FromWorker =
  | { call: number; method: keyof VirtualFiles; args: unknown[] }
  | { exitCode: number; stdout: string; stderr: string }

/** How long a stopped command gets to hand over its output. */
const STOP_GRACE_MS = 500

/** Runs commands in just-bash. It can block its thread, so each command has a worker that can be ended. */
export class VirtualShell {
  private readonly files: VirtualFiles
  private idle: Worker | undefined
  private paused: Promise<unknown> | undefined

  constructor(
    private readonly setup: ProcessSetup,
    locate: Locate,
  ) {
    this.files = virtualFiles(locate, [setup.workspace, setup.temp, ...(setup.walls?.readable ?? [])])
  }

  /** Holds back the shell's file operations, so that it cannot swap a folder for a symlink during `work`. */
  async whilePaused<Result>(work: () => Promise<Result>): Promise<Result> {
    while (this.paused) await this.paused
    const result = work()
    const resume = () => {
      this.paused = undefined
    }
    this.paused = result.then(resume, resume)
    return result
  }

  run(command: string, { signal, onOutput }: RunOptions): Promise<Outcome> {
    const worker = this.idle ?? this.startWorker()
    this.idle = undefined
    const post = (message: ToWorker) => worker.postMessage(message)
    return new Promise((resolve, reject) => {
      let deadline: NodeJS.Timeout | undefined
      signal.addEventListener('abort', () => {
        post({ stop: true })
        deadline = setTimeout(() => worker.terminate(), STOP_GRACE_MS)
      })
      worker.removeAllListeners('message').removeAllListeners('error').removeAllListeners('exit')
      worker.on('error', reject).on('exit', () => resolve({ exitCode: 137 }))
      worker.on('message', async (message: FromWorker) => {
        if ('call' in message)
          return post({ call: message.call, ...(await this.serve(message.method, message.args)) })
        clearTimeout(deadline)
        for (const stream of ['stdout', 'stderr'] as const) onOutput(stream, Buffer.from(message[stream]))
        if (this.idle || signal.aborted) void worker.terminate()
        else this.idle = worker
        resolve({ exitCode: message.exitCode })
      })
      post({ command })
    })
  }

  private startWorker(): Worker {
    return new Worker(new URL('sandbox-worker.js', import.meta.url), {
      workerData: { cwd: this.setup.workspace, env: this.setup.env },
      resourceLimits: { maxOldGenerationSizeMb: 512 },
      // This process's stdout carries frames.
      stdout: true,
      stderr: true,
    })
  }

  private async serve(method: keyof VirtualFiles, args: unknown[]) {
    while (this.paused) await this.paused
    try {
      return { value: (this.files[method] as (...args: unknown[]) => unknown)(...args) }
    } catch (error) {
      const { code, syscall, message } = error as NodeJS.ErrnoException
      return { code, error: syscall ? message : `${code}: ${explain(error)}, '${args[0]}'` }
    }
  }
}
