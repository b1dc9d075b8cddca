import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { getRequestListener } from '@hono/node-server'
import { messageOf, TurnwiseError } from '../conversation/errors.js'
import { createHandler, type Handler } from './handler.js'
import type { HandlerOptions } from './options.js'
import { resumeAll } from './resume.js'

const GRACE_MS = 20_000
/** How long clients get to read the end of their streams. */
const LINGER_MS = 1000

/** What `serve` takes. */
export interface ServeOptions extends HandlerOptions {
  /** `127.0.0.1` by default. */
  host?: string
  /** A free one by default. */
  port?: number
  /** Puts routes of your own, such as a page, in front of the handler. Nothing authorizes them. */
  wrap?: (handler: Handler) => (request: Request) => Response | Promise<Response>
  /** `false` leaves unfinished turns alone until their sessions are used. */
  resume?: boolean
}

/** A server that listens. */
export interface RunningServer {
  url: string
  /** Closes the harness, giving started tools `graceMs` (20 s by default), then ends every stream and connection. */
  close(options?: { graceMs?: number }): Promise<void>
}

/** Listens, and goes on with the harness's unfinished turns. */
export async function serve(options: ServeOptions): Promise<RunningServer> {
  const { host = '127.0.0.1', port = 0, wrap = (handler) => handler, resume = true, ...rest } = options
  const { harness, onError = console.error } = rest
  const listener = getRequestListener(wrap(createHandler(rest)), { overrideGlobalObjects: false })
  // Longer than a load balancer's usual minute, or it would reuse connections just as they close.
  const server = createServer({ keepAliveTimeout: 65_000 }, listener)
  try {
    // An empty host would mean every interface.
    await once(server.listen(port, host || '127.0.0.1'), 'listening')
  } catch (cause) {
    const message = `Cannot listen on ${host} port ${port}: ${messageOf(cause)}. Choose another host or port.`
    throw new TurnwiseError('invalid_option', message, { cause })
  }

  async function close({ graceMs = GRACE_MS } = {}): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve))
    const reaper = setInterval(() => server.closeIdleConnections(), 20)
    try {
      await harness.close({ graceMs })
      await Promise.race([closed, sleep(LINGER_MS, undefined, { ref: false })])
    } finally {
      clearInterval(reaper)
      server.closeAllConnections()
    }
  }

  if (resume)
    await resumeAll(harness, onError).catch(async (error) => {
      await close({ graceMs: 0 })
      throw error
    })
  const { address, port: bound } = server.address() as AddressInfo
  return { url: `http://${address.includes(':') ? `[${address}]` : address}:${bound}`, close }
}
