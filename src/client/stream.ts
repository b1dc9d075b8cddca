import { createParser, type EventSourceMessage } from 'eventsource-parser'
import type { SessionEvent } from '../conversation/events.js'
import { SeenEvents } from '../conversation/seen-events.js'
import { HEARTBEAT_MS, HttpError, type StreamReady } from './protocol.js'
import { backOff, checkType, isPassing, type Transport, unreachable } from './transport.js'

/** A connection that misses three heartbeats is dead, though neither end was told. */
const LONGEST_SILENCE_MS = 3 * HEARTBEAT_MS

export interface StreamOptions extends Partial<StreamReady> {
  after?: number
  signal?: AbortSignal
  onConnection?(isLive: boolean): void
}

/** A session's events over any number of connections, each once. It throws `unknown_event` if the session is deleted. */
export async function* followStream(
  transport: Transport,
  path: string,
  { after = 0, createdAt, signal, onConnection }: StreamOptions,
): AsyncGenerator<SessionEvent> {
  const seen = new SeenEvents(after)
  for (let failures = 0; !signal?.aborted; failures++) {
    try {
      const onOpen = () => onConnection?.(true)
      for await (const messages of connect(transport, path, seen.seq, onOpen, signal)) {
        for (const { event: name, data } of messages) {
          const value = JSON.parse(data)
          if (name === 'failed') throw new HttpError(value.status, value.code, value.message)
          if (name === 'ready') {
            createdAt ??= value.createdAt
            if (createdAt !== value.createdAt)
              throw new HttpError(409, 'unknown_event', 'The session was deleted, and a new one has its id.')
            failures = 0
          }
          const event = name === undefined && !signal?.aborted && seen.take(value)
          if (event) yield event
        }
      }
    } catch (error) {
      if (!isPassing(error)) throw error
    }
    if (!signal?.aborted) onConnection?.(false)
    await backOff(failures, signal)
  }
}

/** The messages of one connection, a chunk at a time. */
async function* connect(
  transport: Transport,
  path: string,
  after: number,
  onOpen: () => void,
  signal?: AbortSignal,
): AsyncGenerator<EventSourceMessage[]> {
  const connection = new AbortController()
  const hangUp = () => connection.abort()
  const unlessSilent = <Value>(pending: Promise<Value>) => {
    const timer = setTimeout(hangUp, LONGEST_SILENCE_MS)
    return pending.finally(() => clearTimeout(timer))
  }
  signal?.addEventListener('abort', hangUp)
  try {
    const call = { headers: { 'last-event-id': String(after) }, signal: connection.signal }
    const response = await unlessSilent(transport.fetch(`${path}/events`, call))
    checkType(response, 'text/event-stream')
    const reader = (response.body as ReadableStream<Uint8Array>).getReader()
    // A `fetch` that is a handler in this process does not end its body on abort.
    connection.signal.addEventListener('abort', () => reader.cancel().catch(() => {}))
    const messages: EventSourceMessage[] = []
    const parser = createParser({ onEvent: (message) => messages.push(message) })
    const decoder = new TextDecoder()
    onOpen()
    while (!connection.signal.aborted) {
      const { done, value } = await unlessSilent(reader.read()).catch((cause) =>
        Promise.reject(unreachable(cause)),
      )
      if (done) return
      parser.feed(decoder.decode(value, { stream: true }))
      yield messages.splice(0)
    }
  } finally {
    signal?.removeEventListener('abort', hangUp)
    hangUp()
  }
}
