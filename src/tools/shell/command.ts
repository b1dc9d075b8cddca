import { messageOf } from '../../conversation/errors.js'
import type { Job } from '../../sandbox/jobs.js'
import type { OutputStream, Sandbox } from '../../sandbox/sandbox.js'
import type { OutputLimit } from '../define-tool.js'
import { outputRoom } from '../output-room.js'
import { Output } from './stream-output.js'

const MAX_OUTPUT_BYTES = 1.25 * 2 ** 30
const NETWORK_FAILURE =
  /could(n't| not) (resolve|connect)|network is unreachable|name resolution|name or service not known|unable to resolve|failed to connect|connection refused|fetch failed|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|(curl|wget): command not found/i
const NO_NETWORK =
  'The sandbox has no network, and cannot reach servers outside it. Use web_fetch for a page, or ask the user to allow the network.'
const WALL_FAILURE = /read-only file system|device or resource busy/i
const WALLED =
  "If that path is outside the workspace, hidden (as .env files are) or guarded (as git's config is), the sandbox keeps it from changing. Ask the user to make that change."

/** One run of a command, and what to tell the model about it. */
export class Command implements Job {
  private readonly stopping = new AbortController()
  private output = { stdout: new Output(), stderr: new Output() }

  readonly startedAt = Date.now()
  /** Settles, and never rejects, once no process of it is left. */
  readonly ended: Promise<void>
  /** How it ended. */
  ending: { exitCode: number } | { stopped: string } | { error: unknown } | undefined

  constructor(
    private readonly sandbox: Sandbox,
    command: string,
    seconds: number | undefined,
    private readonly notes: string[],
  ) {
    const timeout = `Timed out after ${seconds} s. Give a longer timeout, or use background: true.`
    const timer = seconds ? setTimeout(() => this.stop(timeout), seconds * 1000) : undefined
    this.ended = this.run(command).finally(() => clearTimeout(timer))
  }

  get running(): boolean {
    return !this.ending
  }

  stop(reason = 'Stopped.'): Promise<void> {
    this.stopping.abort(new Error(reason))
    return this.ended
  }

  /** The output since the last report, and how the command ended if it has. */
  async report(limit: OutputLimit): Promise<string> {
    const { sandbox, output, ending } = this
    const notes = this.notes.splice(0)
    this.output = { stdout: new Output(), stderr: new Output() }
    const room = outputRoom({
      lines: limit.lines,
      bytes: limit.bytes - Buffer.byteLength(notes.join('[]\n')),
    })
    const share = (of: number) => ({ lines: Math.ceil(room.lines * of), bytes: Math.ceil(room.bytes * of) })
    const stderr = await output.stderr.show(share(output.stdout.bytes > 0 ? 0.5 : 1), sandbox)
    const left = {
      lines: room.lines - stderr.split('\n').length,
      bytes: room.bytes - Buffer.byteLength(stderr),
    }
    const stdout = output.stdout.bytes > 0 ? await output.stdout.show(left, sandbox) : ''
    if (ending && 'exitCode' in ending) {
      // A pipeline's exit code may hide the failure, but then its stderr shows it.
      const symptoms = ending.exitCode === 0 ? stderr : stdout + stderr
      if (sandbox.network === false && NETWORK_FAILURE.test(symptoms)) notes.push(NO_NETWORK)
      if (WALL_FAILURE.test(stderr)) notes.push(WALLED)
      notes.push(`exit code ${ending.exitCode}`)
    } else if (ending) notes.push('stopped' in ending ? ending.stopped : messageOf(ending.error))
    return [stdout, stderr && `[stderr]\n${stderr}`, ...notes.map((note) => `[${note}]`)]
      .filter(Boolean)
      .join('\n')
  }

  private async run(command: string): Promise<void> {
    const { signal } = this.stopping
    const onOutput = (stream: OutputStream, chunk: Uint8Array) => {
      this.output[stream].add(chunk)
      if (this.output[stream].bytes > MAX_OUTPUT_BYTES && !signal.aborted)
        void this.stop('Stopped after 1.25 GB of output.')
    }
    try {
      const { exitCode, notes = [], ...rest } = await this.sandbox.exec(command, { signal, onOutput })
      for (const stream of ['stdout', 'stderr'] as const) onOutput(stream, Buffer.from(rest[stream]))
      this.notes.push(...notes)
      this.ending = { exitCode }
    } catch (error) {
      this.ending = signal.aborted ? { stopped: messageOf(signal.reason) } : { error }
    }
  }
}
