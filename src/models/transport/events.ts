import type { Readable } from 'node:stream'
import { StringDecoder } from 'node:string_decoder'
import { createParser } from 'eventsource-parser'
import { type Listener, ServerError, type WireReply } from '../protocol.js'
import { parseOrText } from '../wire-json.js'

/** Far above any real reply: 128,000 deltas of 300 bytes are 40 MB. */
const LONGEST_STREAM_BYTES = 256 * 2 ** 20
/** How long a server may hold the connection open after its last event. */
const LINGER_MS = 250

/** Builds a reply from a stream's events. */
export interface EventReader {
  /** Returns true for the stream's last event. */
  read(data: string): boolean
  /** The server answered with one JSON document and no stream. */
  readWhole(document: object): void
  reply(): WireReply
}

export function parseEvent<Event>(data: string): Event {
  const event = parseOrText(data)
  if (typeof event === 'object') return (event ?? {}) as Event
  if (/^\s*(ping|keep-?alive)?\s*$/i.test(data)) return {} as Event
  throw new ServerError(undefined, `An event is not JSON: ${data}`)
}

/** Feeds server-sent events to `reader`, with no promise or iterator between the socket and each event. */
export function readEvents(body: Readable, reader: EventReader, listener: Listener): Promise<void> {
  return new Promise((resolve, reject) => {
    const decoder = new StringDecoder()
    let size = 0
    /** The text so far, until it proves to be a stream. */
    let plain: string | undefined = ''
    let linger: NodeJS.Timeout | undefined
    const parser = createParser({
      onEvent({ data }) {
        plain = undefined
        // Waiting for the end of the body keeps the connection for the next call.
        if (!linger && data && reader.read(data)) linger = setTimeout(() => body.destroy(), LINGER_MS)
      },
    })
    const guarded = (step: () => void) => {
      try {
        step()
      } catch (error) {
        reject(error)
        body.destroy()
      }
    }

    body.on('data', (chunk: Buffer) =>
      guarded(() => {
        listener.alive()
        size += chunk.length
        if (size > LONGEST_STREAM_BYTES) throw new ServerError(400, 'The reply is longer than 256 MB.')
        const text = plain === '' ? decoder.write(chunk).replace(/^\ufeff/, '') : decoder.write(chunk)
        if (plain !== undefined) plain += text
        parser.feed(text)
      }),
    )
    body.on('end', () =>
      guarded(() => {
        // Some servers leave out the blank line after their last event.
        parser.feed('\n\n')
        if (plain !== undefined) readPlain(plain.trim(), reader)
        resolve()
      }),
    )
    body.on('error', (error) => (linger ? resolve() : reject(error)))
    body.on('close', () => {
      clearTimeout(linger)
      resolve()
    })
  })
}

function readPlain(text: string, reader: EventReader): void {
  const document = parseOrText(text)
  if (typeof document === 'object' && document) reader.readWhole(document)
  else if (text.startsWith('<')) throw new ServerError(404, 'It answered with a web page.')
  else if (text && !/^(:|data|event)/.test(text)) throw new ServerError(undefined, text)
}
