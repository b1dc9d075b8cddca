import type { McpSettings } from './options.js'
import type { McpServer, Offer } from './server.js'

/** The MCP servers of one harness. Its sessions share them, and each starts when it is first needed. */
export class McpServers {
  readonly #servers = new Map<McpSettings, McpServer>()
  #closed = false

  async offer(name: string, settings: McpSettings): Promise<Offer> {
    const { McpServer } = await import('./server.js')
    if (this.#closed) return {}
    const server = this.#servers.get(settings) ?? new McpServer(name, settings)
    this.#servers.set(settings, server)
    return server.offer()
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.all([...this.#servers.values()].map((server) => server.close()))
  }
}
