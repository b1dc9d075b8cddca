import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import type { Writable } from 'node:stream'
import { frameHead, frameReader, type Outcome, type Reply, type Request } from './protocol.js'
import type { ExecOptions } from './sandbox.js'

/** How long the process gets to end a command, or itself, before it is killed. */
const PATIENCE_MS = 5000

/** How to start a sandbox process. `extraInput` is written to its descriptor 3. */
export interface Launch {
  program: string
  args: string[]
  extraInput?: string
}

/** The app's end of one sandbox process. Commands can tamper with that process, so it is not trusted. */
export class Connection {
  private readonly child: ChildProcessWithoutNullStreams
  private readonly calls = new Map<number, (reply: Reply, payload: Buffer) => void>()
  private readonly exited: Promise<void>
  private lastId = 0
  /** Why it takes no more calls. */
  ended: string | undefined

  constructor({ program, args, extraInput }: Launch, cwd: string) {
    const stdio = Array(extraInput ? 4 : 3).fill('pipe')
    // Detached, so that Ctrl-C reaches only the app, which then decides.
    const child = spawn(program, args, { cwd, env: {}, stdio, detached: true, windowsHide: true })
    this.child = child
    let complaint = ''
    const read = frameReader<Reply>((id, reply, payload) => this.calls.get(id)?.(reply, payload))
    for (const pipe of child.stdio) pipe?.on('error', () => {})
    if (extraInput) (child.stdio[3] as Writable).end(extraInput)
    child.stderr.on('data', (chunk) => {
      complaint = (complaint + chunk).slice(-2000)
    })
    child.stdout.on('data', (chunk) => {
      try {
        read(chunk)
      } catch {
        child.stdout.destroy()
        child.kill('SIGKILL')
      }
    })
    child.on('error', (error) => {
      complaint = error.message
    })
    this.exited = new Promise((done) => {
      child.on('close', () => {
        this.ended ??= `The sandbox stopped, and every command in it. It starts again at the next call. ${complaint}`
        for (const settle of this.calls.values()) settle({ error: this.ended.trim() }, Buffer.alloc(0))
        done()
      })
    })
  }

  call(request: Request, { signal, onOutput }: ExecOptions = {}, data?: Uint8Array) {
    return new Promise<Outcome & { payload: Buffer }>((resolve, reject) => {
      signal?.throwIfAborted()
      if (this.ended) throw new Error(this.ended)
      const id = ++this.lastId
      let deadline: NodeJS.Timeout | undefined
      const abort = () => {
        this.child.stdin.write(frameHead(id, { op: 'abort' }))
        deadline = setTimeout(() => this.child.kill('SIGKILL'), PATIENCE_MS)
      }
      signal?.addEventListener('abort', abort)
      this.calls.set(id, (reply, payload) => {
        if ('output' in reply) return onOutput?.(reply.output, payload)
        signal?.removeEventListener('abort', abort)
        clearTimeout(deadline)
        this.calls.delete(id)
        this.holdAppOpen()
        if (signal?.aborted) reject(signal.reason)
        else if ('done' in reply) resolve({ ...reply.done, payload })
        else reject(Object.assign(new Error(reply.error), { code: reply.code }))
      })
      this.holdAppOpen()
      this.child.stdin.write(frameHead(id, request, data?.length))
      if (data?.length) this.child.stdin.write(data)
    })
  }

  /** Ends the process and its commands. Open calls reject with `reason`. */
  async close(reason: string): Promise<void> {
    this.ended ??= reason
    this.holdAppOpen()
    this.child.stdin.end()
    const deadline = setTimeout(() => this.child.kill('SIGKILL'), PATIENCE_MS)
    await this.exited
    clearTimeout(deadline)
  }

  /** An idle sandbox lets the app exit, and then ends with it. */
  private holdAppOpen(): void {
    const hold = this.calls.size > 0 || this.ended ? 'ref' : 'unref'
    this.child[hold]()
    for (const pipe of this.child.stdio as unknown as Socket[]) if (!pipe.destroyed) pipe[hold]()
  }
}
