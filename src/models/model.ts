import type { ModelFailure } from '../conversation/errors.js'
import type { Json, Message, ProviderState } from '../conversation/messages.js'
import type { ModelRef } from '../conversation/model-ref.js'
import type { Usage } from '../conversation/usage.js'

/** A tool as the model sees it. `parameters` is a JSON Schema. */
export interface ToolDescriptor {
  name: string
  description: string
  parameters: { [key: string]: Json }
}

/** One call. `tools` and each message keep their identity between calls, so each is serialized once. */
export interface ModelRequest {
  system: string
  tools: readonly ToolDescriptor[]
  messages: readonly Message[]
  maxOutputTokens?: number
  /** A JSON Schema for the final answer. `system` states it too, for servers that cannot enforce it. */
  outputSchema?: { [key: string]: Json }
}

export interface CallOptions {
  signal: AbortSignal
  onText?: (text: string) => void
  onReasoning?: (text: string) => void
}

/** A stream that ended properly. */
export interface ModelReply {
  text: string
  /** In order, with `arguments` as they were streamed. The harness gives each call its id. */
  calls: { name: string; arguments: string }[]
  /** The output cap ended the reply. */
  cutOff: boolean
  usage?: Usage
  /** What belongs to a call is kept by the call's position. */
  providerState?: ProviderState
}

/** One interface over every wire protocol. */
export interface Model {
  ref: ModelRef
  /** The provider's name, or `'custom'`. */
  provider: string
  /** The catalog does not list the model, so its window is a guess. */
  windowIsAssumed: boolean
  maxOutputTokens?: number
  /** Replies carry a cost. */
  hasPrice: boolean
  costOf(usage: Usage): number | undefined
  /** Makes one attempt. Rejects with a `ModelError`, or with the signal's reason. */
  call(request: ModelRequest, options: CallOptions): Promise<ModelReply>
}

/** A failed attempt at a model call. */
export class ModelError extends Error {
  override readonly name = 'ModelError'

  constructor(readonly failure: ModelFailure) {
    super(failure.message)
  }
}
