import type { Json } from '../conversation/messages.js'
import type { ModelReply, ModelRequest } from './model.js'
import type { Dialect } from './providers.js'
import type { ReportedUsage } from './reported-usage.js'
import type { ServerModelSpec } from './spec.js'

/** A server, and how to speak to it. */
export interface Endpoint extends Pick<ServerModelSpec, 'apiKey' | 'headers' | 'params' | 'fetch'> {
  baseURL: string
  modelId: string
  dialect: Dialect
  /** Marks the provider state that this server made, which is the only state that it gets back. */
  stateOwner: string
}

/** What a protocol tells while it streams. */
export interface Listener {
  signal: AbortSignal
  /** Bytes arrived, if only a ping. */
  alive(): void
  /** The reply grew by something other than text or reasoning. */
  progress(): void
  text(text: string): void
  reasoning(text: string): void
}

export interface WireReply extends Pick<ModelReply, 'text' | 'calls'> {
  /** `undefined` if the stream ended without saying why. */
  finish: 'complete' | 'length' | 'refused' | undefined
  usage?: ReportedUsage | undefined
  /** What the provider wants back with this reply. */
  state?: Json | undefined
}

/** One attempt on one wire protocol. It throws a `ServerError` for whatever the server reports. */
export type Protocol = (request: ModelRequest, listener: Listener) => Promise<WireReply>

/** A server's report of a failure, as an HTTP error or inside a stream. */
export class ServerError extends Error {
  constructor(
    /** `undefined` inside a stream. */
    readonly status: number | undefined,
    /** Parsed JSON, or else text. */
    readonly body: unknown,
    readonly headers: Record<string, string> = {},
  ) {
    super('The server reported an error.')
  }
}

/** A stream that ended in good order, with no part of a reply in it. */
export class EmptyStream extends Error {}
