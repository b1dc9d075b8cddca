import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  Client,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client'
import { messageOf } from '../../conversation/errors.js'
import { scrub, secretsOf, splitCredentials } from '../../models/secrets.js'
import { variablesOf } from '../../sandbox/environment.js'
import { ChildTransport } from './child-transport.js'
import type { McpSettings } from './options.js'

const { version } = createRequire(import.meta.url)('../package.json')
const FAREWELL_MS = 1000
const MOST_PAGES = 1000
/** The client's default writes to stdout, which holds the app's own output. */
const LOGGER = { warn: console.warn }

/** One life of a server's process, or one HTTP session. */
export class Connection {
  readonly client: Client
  isClosed = false
  readonly #transport: ChildTransport | StreamableHTTPClientTransport
  readonly #secrets: string[]
  #closing?: Promise<void>
  #isProbing = false

  /** `mode` is the client's way to agree on a version of the protocol. */
  constructor(settings: McpSettings, mode: 'legacy' | 'auto') {
    const { url, command = '', args, cwd } = settings
    this.client = new Client(
      { name: 'turnwise', version },
      { versionNegotiation: { mode }, listMaxPages: MOST_PAGES, logger: LOGGER },
    )
    this.client.onclose = () => {
      this.isClosed = true
    }
    if (url) {
      const headers = { ...splitCredentials(url).headers, ...settings.headers }
      const address = Object.assign(new URL(url), { username: '', password: '' })
      this.#transport = new StreamableHTTPClientTransport(address, {
        requestInit: { headers },
        redirectPolicy: 'same-origin',
      })
      this.#secrets = secretsOf({ headers, baseURL: url })
      this.client.onerror = () => void this.#closeIfGone()
    } else {
      const env = variablesOf(settings.env ?? {})
      this.#transport = new ChildTransport({ command, args, cwd, env })
      this.#secrets = secretsOf({ headers: env })
    }
  }

  /** A server that has restarted refuses the old session, before it runs anything. */
  isStale(error: unknown): boolean {
    const hasSession = 'sessionId' in this.#transport && this.#transport.sessionId !== undefined
    return hasSession && error instanceof SdkHttpError && [400, 404].includes(error.status)
  }

  open(options: { signal: AbortSignal; timeout: number }): Promise<void> {
    return this.client.connect(this.#transport, options)
  }

  /** An error's cause, with the last words of the process, and with no key in it. */
  explain(error: unknown): string {
    const { cause, status } = Object(error)
    const parts = [
      messageOf(error).slice(0, 2000),
      status && `(status ${status})`,
      cause && `(${messageOf(cause) || cause.code})`,
    ]
    if (this.#transport instanceof ChildTransport && this.#transport.ending)
      parts.splice(0, 3, this.#transport.ending, this.#transport.stderr.trim())
    return scrub(parts.filter(Boolean).join(' '), this.#secrets)
  }

  close(): Promise<void> {
    this.isClosed = true
    this.#closing ??= this.#sayFarewell().then(() => this.#transport.close())
    return this.#closing
  }

  async #sayFarewell(): Promise<void> {
    if (this.#transport instanceof ChildTransport) return
    const farewell = this.#transport.terminateSession().catch(() => {})
    await Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })])
  }

  /** When an answer's stream breaks, the client reports an error but leaves the call to wait out its time. */
  async #closeIfGone(): Promise<void> {
    if (this.#isProbing || this.isClosed) return
    this.#isProbing = true
    // `fetch` throws a TypeError when nothing answers.
    const isGone = (error: unknown) => error instanceof TypeError || this.isStale(error)
    await this.client
      .listTools(undefined, { cacheMode: 'bypass' })
      .catch((error) => (isGone(error) ? this.close() : undefined))
    this.#isProbing = false
  }
}

export const isTimeout = (error: unknown): boolean => Object(error).code === SdkErrorCode.RequestTimeout
