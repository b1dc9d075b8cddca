import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client'
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio'
import { execa } from 'execa'
import { messageOf } from '../../conversation/errors.js'

const GRACE_MS = 500
const STDERR_CHARS = 2000
const HAS_GROUPS = process.platform !== 'win32'

interface Program {
  command: string
  args?: string[]
  cwd?: string
  env: Record<string, string>
}

const spawn = ({ command, args, cwd, env }: Program) =>
  execa(command, args, {
    ...{ cwd, env: { ...getDefaultEnvironment(), ...env }, extendEnv: false },
    ...{ detached: HAS_GROUPS, buffer: false, reject: false },
  })

const running = new Set<ChildTransport>()
process.on('exit', () => {
  for (const transport of running) transport.kill('SIGKILL')
})

/**
 * MCP over a child's stdio. The SDK's own transport ends only the child itself, which with `npx` or a shell
 * script is not the server. This one ends its whole process group.
 */
export class ChildTransport implements Transport {
  onmessage?: Transport['onmessage']
  onclose?: () => void
  /** Why the process ended, if it has. */
  ending?: string
  /** The last that it wrote there. */
  stderr = ''
  #child?: ReturnType<typeof spawn>
  #ended?: Promise<void>

  constructor(private readonly program: Program) {}

  get pid(): number | undefined {
    return this.#child?.pid
  }

  async start(): Promise<void> {
    const child = spawn(this.program)
    this.#child = child
    running.add(this)
    const buffer = new ReadBuffer()
    child.stdout.on('data', (chunk) => this.#read(buffer, chunk))
    child.stderr.setEncoding('utf8').on('data', (text) => {
      this.stderr = (this.stderr + text).slice(-STDERR_CHARS)
    })
    child.on('exit', () => {
      this.kill('SIGKILL')
      running.delete(this)
      // A process that left the group may hold the pipes open.
      setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), GRACE_MS).unref()
    })
    this.#ended = child.then(({ exitCode, signal, originalMessage }) => {
      running.delete(this)
      this.ending ??= child.pid
        ? `Its process ended with ${signal ?? `exit code ${exitCode}`}.`
        : originalMessage
      this.onclose?.()
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    // A write fails only when the process has gone, which `onclose` tells.
    this.#child?.stdin.write(serializeMessage(message), () => {})
  }

  /** Closes its input, then asks, then forces, as the specification says. */
  async close(): Promise<void> {
    this.#child?.stdin.end()
    const timers = (['SIGTERM', 'SIGKILL'] as const).map((signal, step) =>
      setTimeout(() => this.kill(signal), GRACE_MS * 4 ** step),
    )
    await this.#ended
    timers.forEach(clearTimeout)
  }

  kill(signal: NodeJS.Signals): void {
    try {
      if (this.pid && running.has(this)) process.kill(HAS_GROUPS ? -this.pid : this.pid, signal)
    } catch {
      // The group is empty already.
    }
  }

  #read(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk)
    } catch (error) {
      this.ending ??= `It sent too large a message: ${messageOf(error)}.`
      this.kill('SIGKILL')
    }
    for (;;) {
      try {
        const message = buffer.readMessage()
        if (!message) return
        this.onmessage?.(message)
      } catch {
        // Servers print their logs here by mistake. The line has been consumed.
      }
    }
  }
}
