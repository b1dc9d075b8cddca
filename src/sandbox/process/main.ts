// The one long-lived process in a sandbox. It runs the commands and file operations that the app sends it.
import { writeSync } from 'node:fs'
import { messageOf } from '../../conversation/errors.js'
import {
  frameHead,
  frameReader,
  type Outcome,
  type ProcessSetup,
  type Reply,
  type Request,
} from '../protocol.js'
import { readRange, writeAtomically } from './files.js'
import { explain, type Locate, locator } from './locate.js'
import { endDaemons, type RunOptions, runShell } from './run-program.js'
import { search } from './search.js'
import { VirtualShell } from './virtual-shell.js'

// So that `pkill node` spares it.
process.title = 'turnwise-sandbox'

const running = new Map<number, AbortController>()
let setup: ProcessSetup
let locate: Locate
let virtualShell: VirtualShell | undefined

/** The write blocks while the app is behind, which in turn holds back a command that prints too fast. */
function send(id: number, reply: Reply, payload: Uint8Array = new Uint8Array()): void {
  const head = frameHead(id, reply, payload.length)
  try {
    for (const part of payload.length < 8192 ? [Buffer.concat([head, payload])] : [head, payload])
      for (let sent = 0; sent < part.length; ) sent += writeSync(1, part, sent)
  } catch {
    shutDown()
  }
}

async function perform(request: Request, payload: Buffer, options: RunOptions): Promise<[Outcome, Buffer?]> {
  if (request.op === 'exec')
    return [await (virtualShell?.run(request.command, options) ?? runShell(request.command, setup, options))]
  if (request.op === 'ripgrep') {
    const run = () => search(request, locate(request.path, 'read'), setup, options)
    return [await (virtualShell?.whilePaused(run) ?? run())]
  }
  if (request.op === 'read') return [{}, readRange(locate, request.path, request.range)]
  if (request.op === 'write') writeAtomically(locate, request.path, payload)
  if (request.op === 'setup') {
    setup = request.setup
    locate = locator(setup)
    if (setup.virtual) virtualShell = new VirtualShell(setup, locate)
  }
  return [{}]
}

async function answer(id: number, request: Request, payload: Buffer): Promise<void> {
  if (request.op === 'abort') return running.get(id)?.abort()
  const controller = new AbortController()
  running.set(id, controller)
  try {
    const [done, bytes] = await perform(request, payload, {
      signal: controller.signal,
      onOutput: (output, chunk) => send(id, { output }, chunk),
    })
    send(id, { done }, bytes)
  } catch (error) {
    const verb = { read: 'read', write: 'write', ripgrep: 'search' }[request.op as string]
    const message =
      'path' in request ? `Cannot ${verb} ${request.path}: ${explain(error)}.` : messageOf(error)
    send(id, { error: message, code: (error as NodeJS.ErrnoException).code })
  } finally {
    running.delete(id)
  }
}

function shutDown(): void {
  for (const controller of running.values()) controller.abort()
  endDaemons(setup)
  process.exit()
}

// The input ends when the app closes the sandbox, and also when the app dies.
process.stdin.on('data', frameReader<Request>(answer)).on('close', shutDown).on('error', shutDown)
process.on('SIGTERM', shutDown)
