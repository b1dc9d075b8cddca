import { type CallToolResult, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client'
import { clipMiddle } from '../../conversation/clip.js'
import { messageOf } from '../../conversation/errors.js'
import { withDeadline } from '../deadline.js'
import type { Tool } from '../define-tool.js'
import { Connection, isTimeout } from './connection.js'
import type { McpSettings } from './options.js'
import { toolsOf } from './tools-of.js'

/** A server that hangs would otherwise hold up every turn. */
const PAUSE_AFTER_HANG_MS = 5 * 60_000
const INSTRUCTION_CHARS = 4000

/** What a server adds to a session. It has no `tools` if the server is unavailable. */
export interface Offer {
  text?: string
  tools?: [name: string, tool: Tool][]
}

/** One MCP server, which is started again whenever it is needed and gone. */
export class McpServer {
  readonly #closing = new AbortController()
  #connection?: Connection
  #connecting?: Promise<Connection>
  #offer?: Promise<Offer>
  #offerEnds = Number.POSITIVE_INFINITY

  constructor(
    private readonly name: string,
    private readonly settings: McpSettings,
  ) {}

  /** The same objects until the server's list changes, so that sessions share one serialized list. */
  offer(): Promise<Offer> {
    if (this.#offer && Date.now() < this.#offerEnds) return this.#offer
    const startedAt = Date.now()
    this.#offerEnds = Number.POSITIVE_INFINITY
    this.#offer = this.#list().catch((error) => {
      const hung = Date.now() - startedAt >= this.settings.startTimeoutMs - 1
      this.#offerEnds = hung ? Date.now() + PAUSE_AFTER_HANG_MS : 0
      if (!this.#closing.signal.aborted)
        process.emitWarning(
          `The MCP server ${this.name} is unavailable. ${messageOf(error)}`,
          'TurnwiseWarning',
        )
      return {
        text: `The MCP server ${this.name} is unavailable, so its tools are missing. Say so if the task needs them.`,
      }
    })
    return this.#offer
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('The harness is closed.'))
    await this.#connecting?.catch(() => {})
    await this.#connection?.close()
  }

  async #list(): Promise<Offer> {
    const { name, settings } = this
    const { listed, said } = await this.#use(async ({ client }) => ({
      listed: await withDeadline('Listing its tools', this.#startLimit, (signal) =>
        client.listTools(undefined, { signal, cacheMode: 'bypass', timeout: settings.startTimeoutMs }),
      ),
      said: client.getInstructions()?.trim(),
    }))
    return {
      text:
        said &&
        `The MCP server ${name} says of its tools (${name}__*):\n${clipMiddle(said, INSTRUCTION_CHARS, 'It was long.')}`,
      tools: toolsOf(name, settings, listed.tools, (...call) => this.#call(...call)),
    }
  }

  async #call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    const timeout = this.settings.timeoutMs
    try {
      return await this.#use(({ client }) =>
        client.callTool({ name, arguments: input }, { signal, timeout }).catch((error) => {
          signal.throwIfAborted()
          throw isTimeout(error)
            ? new Error(`It gave no answer in ${timeout / 1000} s. The call may have had its effect.`)
            : error
        }),
      )
    } catch (error) {
      throw new Error(`The call to the MCP server ${this.name} failed. ${messageOf(error)}`)
    }
  }

  async #use<Result>(
    request: (connection: Connection) => Promise<Result>,
    mayRepeat = true,
  ): Promise<Result> {
    const connection = await this.#connected()
    try {
      return await request(connection)
    } catch (error) {
      if (!connection.isStale(error) || !mayRepeat) throw new Error(connection.explain(error))
      void connection.close()
      return this.#use(request, false)
    }
  }

  get #startLimit() {
    return { signal: this.#closing.signal, timeoutMs: this.settings.startTimeoutMs }
  }

  async #connected(): Promise<Connection> {
    if (!this.#connecting && this.#connection?.isClosed === false) return this.#connection
    this.#connecting ??= this.#connect('legacy').finally(() => {
      this.#connecting = undefined
    })
    return this.#connecting
  }

  /** Some older servers exit on the newer handshake, so that one is the second try. */
  async #connect(mode: 'legacy' | 'auto'): Promise<Connection> {
    const connection = new Connection(this.settings, mode)
    connection.client.setNotificationHandler('notifications/tools/list_changed', () => {
      this.#offerEnds = 0
    })
    try {
      await withDeadline('Starting it', this.#startLimit, (signal) =>
        connection.open({ signal, timeout: 2 ** 31 - 1 }),
      )
      this.#connection = connection
      return connection
    } catch (error) {
      const reason = connection.explain(error)
      await connection.close()
      const wasRefused =
        error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 400)
      if (mode === 'legacy' && wasRefused) return this.#connect('auto')
      throw new Error(reason)
    }
  }
}
