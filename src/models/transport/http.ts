import type * as Http from 'node:http'
import type { Readable } from 'node:stream'
import type { Dispatcher } from 'undici'

export interface Post {
  headers: Record<string, string>
  body: Buffer
  signal: AbortSignal
}

export interface Answer {
  status: number
  headers: Record<string, string>
  body: Readable
}

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/
/** How long a connection may take to open, and how long an unused one is kept. */
const SOCKET_TIMEOUT_MS = 15_000

/** Posts through the proxy that the environment names, if any. It follows no redirect, so no key can. */
export async function post(address: string, request: Post): Promise<Answer> {
  request.signal.throwIfAborted()
  const url = new URL(address)
  const mayUseProxy = !LOOPBACK.test(url.hostname) && (proxyFor('http') || proxyFor('https'))
  return mayUseProxy ? postByProxy(url, request) : postDirectly(url, request)
}

/** curl also takes a proxy with no scheme, so many machines are set up that way. */
function proxyFor(scheme: 'http' | 'https'): string {
  const address = process.env[`${scheme}_proxy`] || process.env[`${scheme.toUpperCase()}_PROXY`] || ''
  return !address || address.includes('://') ? address : `http://${address}`
}

const agents: Record<string, Http.Agent> = {}

function postDirectly(url: URL, message: Post): Promise<Answer> {
  const { headers, body, signal } = message
  // Importing `node:http` would also load all of Node's WebSocket and fetch.
  const http = process.getBuiltinModule(url.protocol.slice(0, -1)) as typeof Http
  agents[url.protocol] ??= new http.Agent({ keepAlive: true, timeout: SOCKET_TIMEOUT_MS })
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method: 'POST', headers, agent: agents[url.protocol] })
    // Node's own `signal` option can raise an uncaught error on a socket that is on its way back to the pool.
    signal.addEventListener('abort', () => request.destroy(), { once: true })
    let hasAnswer = false
    request.on('response', (response) => {
      hasAnswer = true
      resolve({
        status: response.statusCode ?? 0,
        headers: response.headers as Answer['headers'],
        body: response,
      })
    })
    request.on('timeout', () => {
      if (request.socket?.connecting)
        request.destroy(Object.assign(new Error('no answer'), { code: 'CONNECT_TIMEOUT' }))
    })
    request.on('error', (error: NodeJS.ErrnoException) => {
      // A server may close a kept connection just as it is used again. llama.cpp does after each stream.
      const wasStale = request.reusedSocket && !hasAnswer && /^(ECONNRESET|EPIPE)$/.test(error.code ?? '')
      if (wasStale && !signal.aborted) resolve(postDirectly(url, message))
      else reject(error)
    })
    request.end(body)
  })
}

let proxy: Dispatcher | undefined

async function postByProxy(url: URL, request: Post): Promise<Answer> {
  const undici = await import('undici')
  proxy ??= new undici.EnvHttpProxyAgent({
    httpProxy: proxyFor('http'),
    httpsProxy: proxyFor('https'),
    // Most proxies tunnel only HTTPS.
    proxyTunnel: false,
    // The watchdog times a call, so undici's own limits of five minutes are off.
    headersTimeout: 0,
    bodyTimeout: 0,
  })
  const { statusCode, headers, body } = await undici.request(url, {
    ...request,
    method: 'POST',
    dispatcher: proxy,
  })
  return { status: statusCode, headers: headers as Answer['headers'], body }
}
