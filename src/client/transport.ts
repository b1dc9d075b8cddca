import { messageOf } from '../conversation/errors.js'
import { HttpError } from './protocol.js'

type HeaderValues = Record<string, string>

/** What `createClient` takes. */
export interface ClientOptions {
  /** Where the handler is mounted. In a browser it may be a path. */
  url: string
  token?: string
  /** Sent with each request. A function is asked each time, so it can renew a sign-in. */
  headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>)
  /** For how long a request that is safe to repeat is tried again while the server is away. 60 s by default. */
  retryMs?: number
  fetch?: (url: string, init: RequestInit) => Promise<Response>
}

export interface Call {
  method?: 'POST' | 'DELETE'
  query?: Record<string, string | number | undefined>
  body?: object
  headers?: HeaderValues
  signal?: AbortSignal
}

/** A request that lasted this long before it failed had reached the server, so the time to retry starts anew. */
const WAS_SERVED_MS = 15_000

/** The server is away or restarting, or a proxy gave up on it. */
export const isPassing = (error: unknown): boolean =>
  error instanceof HttpError && [0, 408, 502, 503, 504].includes(error.status)

export const unreachable = (cause: unknown): HttpError =>
  new HttpError(0, 'unreachable', `Cannot reach the server: ${messageOf(cause)}. Check that it is running.`, {
    cause,
  })

/** Waits longer after each failure, and at random, so that clients do not all come back at once. */
export function backOff(failures: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', end)
      resolve()
    }
    const timer = setTimeout(end, Math.min(100 * 2 ** failures, 5000) * (0.5 + Math.random() / 2))
    if (signal?.aborted) end()
    else signal?.addEventListener('abort', end)
  })
}

/** Makes requests, and turns each refusal into an `HttpError`. */
export class Transport {
  constructor(private readonly options: ClientOptions) {}

  async fetch(path: string, { method, query = {}, body, headers, signal }: Call): Promise<Response> {
    const { url, token, headers: given, fetch: send = fetch } = this.options
    const search = new URLSearchParams()
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) search.set(name, String(value))
    const init = {
      method,
      signal,
      body: body && JSON.stringify(body),
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body && { 'content-type': 'application/json' }),
        ...(typeof given === 'function' ? await given() : given),
        ...headers,
      },
    }
    const target = `${url.replace(/\/$/, '')}${path}${`${search}` && `?${search}`}`
    const response = await send(target, init).catch((cause) => Promise.reject(unreachable(cause)))
    if (response.ok) return response
    const { error } = Object(await response.json().catch(() => {}))
    const { status } = response
    throw new HttpError(status, error?.code ?? 'internal', error?.message ?? `The server answered ${status}.`)
  }

  async once<Answer>(path: string, call: Call): Promise<Answer> {
    const response = await this.fetch(path, call)
    checkType(response, 'application/json')
    return (await response.json().catch((cause) => Promise.reject(unreachable(cause)))) as Answer
  }

  /** For a request that is safe to repeat. */
  async retrying<Answer>(path: string, call: Call = {}): Promise<Answer> {
    const { retryMs = 60_000 } = this.options
    let giveUpAt = 0
    for (let failures = 0; ; failures++) {
      const startedAt = Date.now()
      try {
        return await this.once(path, call)
      } catch (error) {
        if (Date.now() - startedAt > WAS_SERVED_MS) failures = 0
        if (failures === 0) giveUpAt = Date.now() + retryMs
        if (!isPassing(error) || call.signal?.aborted || Date.now() >= giveUpAt) throw error
        await backOff(failures, call.signal)
      }
    }
  }
}

/** A wrong `url` often lands on an app's own page, with status 200. */
export function checkType({ headers, status, body }: Response, expected: string): void {
  const type = headers.get('content-type')
  if (type?.startsWith(expected)) return
  body?.cancel().catch(() => {})
  throw new HttpError(status, 'no_route', `The answer is ${type}, not ${expected}. Check the client's url.`)
}
