import { randomBytes } from 'node:crypto'
import { runSchedules } from '../harness/run-schedules.js'
import { type RunningServer, type ServeOptions, serve } from '../server/serve.js'
import { EXIT, exitOnFailure, misuse, printError } from './failure.js'
import type { AgentFlags } from './flags.js'
import { hostFromFlags } from './host-from-flags.js'

const SHORTEST_TOKEN = 16

export interface ServeFlags extends AgentFlags {
  host: string
  port: number
  cors?: string[]
  concurrency?: number
}

/** TURNWISE_TOKEN, or a random token. */
export function serverToken(): string {
  const given = process.env.TURNWISE_TOKEN?.trim()
  if (given !== undefined && given.length < SHORTEST_TOKEN)
    throw misuse(`TURNWISE_TOKEN needs ${SHORTEST_TOKEN} characters or more. Unset it to get a random one.`)
  return given ?? randomBytes(24).toString('base64url')
}

export async function serveCommand(flags: ServeFlags): Promise<void> {
  const token = serverToken()
  const harness = await hostFromFlags(flags)
  const { host, port, cors } = flags
  const { url } = await serveUntilSignal({ harness, token, host, port, cors })
  runSchedules(harness, { onError: printError })
  console.log(`Listening on ${url}`)
  if (process.env.TURNWISE_TOKEN === undefined)
    console.log(`Token: ${token} (set TURNWISE_TOKEN to keep one across restarts)`)
}

/** Serves until SIGTERM or Ctrl-C, then lets running tools end. A second signal does not wait for them. */
export async function serveUntilSignal(options: ServeOptions): Promise<RunningServer> {
  const starting = serve({ onError: printError, ...options })
  let isStopping = false
  const stop = (signal: string) => {
    if (isStopping) process.exit(signal === 'SIGINT' ? EXIT.cancelled : EXIT.terminated)
    isStopping = true
    console.error('Stopping. Running tools get 20 s, and unfinished turns stay resumable.')
    starting.then((server) => server.close()).then(() => process.exit(EXIT.completed), exitOnFailure)
  }
  process.on('SIGTERM', stop).on('SIGINT', stop)
  return starting
}
