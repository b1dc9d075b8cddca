import type { ModelFailure } from '../conversation/errors.js'
import type { Usage } from '../conversation/usage.js'
import type { Pricing } from './catalog.js'
import { type CallOptions, ModelError, type ModelReply, type ModelRequest } from './model.js'
import { EmptyStream, type Protocol, type WireReply } from './protocol.js'
import type { RejectedParts } from './rejected-parts.js'
import type { ReportedUsage } from './reported-usage.js'
import type { ModelSettings } from './spec.js'
import { watch } from './watchdog.js'

/** All that one attempt needs. */
export interface Connection {
  protocol: Protocol
  /** Names the model in messages. */
  label: string
  /** It is on a server that the user named. */
  isCustom: boolean
  /** Tells the user where the key comes from. */
  keyHint: string
  secrets(): string[] | Promise<string[]>
  rejectedParts: RejectedParts
  stateOwner: string
  pricing: Pricing | undefined
  timeouts: ModelSettings['timeouts']
}

/** Makes one call, and turns each way in which it can go wrong into a `ModelError`. */
export async function attempt(
  connection: Connection,
  request: ModelRequest,
  options: CallOptions,
): Promise<ModelReply> {
  options.signal.throwIfAborted()
  const listener = watch(options, connection.timeouts)
  try {
    const messages = connection.rejectedParts.without(request.messages)
    const reply = await Promise.race([
      connection.protocol({ ...request, messages }, listener),
      listener.aborted,
    ])
    listener.signal.throwIfAborted()
    return accept(reply, connection)
  } catch (error) {
    const cause = listener.signal.reason ?? error
    // A stream that failed may still be open, and its model still writing.
    listener.abort(cause)
    options.signal.throwIfAborted()
    const { explain } = await import('./failures/explain.js')
    throw new ModelError(await explain(cause, connection, request))
  } finally {
    listener.stop()
  }
}

function accept({ text, calls, finish, usage, state }: WireReply, connection: Connection): ModelReply {
  if (!finish && !text && calls.length === 0 && state === undefined) throw new EmptyStream()
  if (!finish) throw new Error('the stream ended before the reply did')
  if (finish === 'refused') throw new ModelError(refusal(connection.label, text))
  const reply: ModelReply = { text, calls, cutOff: finish === 'length' }
  if (usage) reply.usage = priced(usage, connection.pricing)
  if (state !== undefined) reply.providerState = { provider: connection.stateOwner, data: state }
  return reply
}

const refusal = (label: string, text: string): ModelFailure => ({
  kind: 'fatal',
  code: 'model_error',
  message: `${label} refused to answer, or a content filter stopped it. Reword the request. ${text}`.trim(),
})

function priced(reported: ReportedUsage, pricing: Pricing | undefined): Usage {
  const { cacheWriteTokens: _, ...usage } = reported
  const cost = usage.cost ?? pricing?.(reported)
  return cost === undefined ? usage : { ...usage, cost }
}
