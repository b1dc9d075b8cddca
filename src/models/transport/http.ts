import { createRequire } from 'node:module'
import type { Readable } from 'node:stream'
import type { Dispatcher } from 'undici'

// undici's index also loads fetch, WebSocket and caches, which takes three times as long as these parts.
const load = createRequire(import.meta.url)
const request: Dispatcher['request'] = load('undici/lib/api/api-request.js')

// The watchdog times a call, so undici's own limits of five minutes are off.
const OPTIONS = { headersTimeout: 0, bodyTimeout: 0 }
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/
const PROXY_VARIABLES = ['http_proxy', 'HTTP_PROXY', 'https_proxy', 'HTTPS_PROXY']

let direct: Dispatcher | undefined
let proxied: Dispatcher | undefined

function dispatcherFor({ hostname }: URL): Dispatcher {
  if (LOOPBACK.test(hostname) || !PROXY_VARIABLES.some((name) => process.env[name])) {
    direct ??= new (load('undici/lib/dispatcher/agent.js'))(OPTIONS) as Dispatcher
    return direct
  }
  proxied ??= new (load('undici/lib/dispatcher/env-http-proxy-agent.js'))(OPTIONS) as Dispatcher
  return proxied
}

export interface Post {
  headers: Record<string, string>
  body: Buffer | string
  signal: AbortSignal
}

export interface Answer {
  status: number
  headers: Record<string, string>
  body: Readable
}

/** Posts through the proxy that the environment names. It follows no redirect, so no key can. */
export async function post(address: string, { headers, body, signal }: Post): Promise<Answer> {
  const url = new URL(address)
  const answer = await request.call(dispatcherFor(url), {
    origin: url.origin,
    path: url.pathname + url.search,
    method: 'POST',
    headers,
    body,
    signal,
  })
  return { status: answer.statusCode, headers: answer.headers as Answer['headers'], body: answer.body }
}
