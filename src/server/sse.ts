import { setImmediate as nextTick } from 'node:timers/promises'

/** With this much unsent, the source is read no further until the client has taken it. */
const MOST_UNSENT_CHARS = 64 * 2 ** 10

export const frame = (data: unknown, field = ''): string =>
  `${field && `${field}\n`}data: ${JSON.stringify(data)}\n\n`

export interface StreamSource {
  /** Writes frames until it is done or `signal` aborts. It must await what `write` gives. */
  run(write: (frames: string) => Promise<void> | undefined, signal: AbortSignal): Promise<void>
  /** Gives the frames that the source held back, as a chunk is about to leave. */
  flush?(): string
  heartbeatMs: number
  /** Runs at each heartbeat. The stream ends if it rejects. */
  recheck(): Promise<void>
  /** Gives the last frames of a stream that failed. */
  onError(error: unknown): string
}

/** Server-sent events. All that is written in one turn of the event loop leaves as one chunk. */
export function eventStream({
  run,
  flush = () => '',
  heartbeatMs,
  recheck,
  onError,
}: StreamSource): Response {
  const stop = new AbortController()
  // The first bytes carry the headers through proxies.
  let unsent = ':\n\n'
  let hasEnded = false
  let isCancelled = false
  let heartbeat: NodeJS.Timeout | undefined
  let wakeReader = () => {}
  let wakeWriter = () => {}

  const write = (frames: string) => {
    if (hasEnded) return undefined
    unsent += frames
    wakeReader()
    if (unsent.length < MOST_UNSENT_CHARS) return undefined
    return new Promise<void>((resolve) => (wakeWriter = resolve))
  }
  const end = () => {
    hasEnded = true
    clearInterval(heartbeat)
    stop.abort()
    wakeReader()
    wakeWriter()
  }
  const fail = (error: unknown) => {
    if (!hasEnded) unsent += flush() + onError(error)
    end()
  }
  const beat = () => {
    if (unsent === '') write(':\n\n')
    recheck().catch(fail)
  }

  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        // Nothing starts before the first read, so a response that is never sent holds nothing.
        if (!heartbeat) {
          heartbeat = setInterval(beat, heartbeatMs)
          run(write, stop.signal).then(end, fail)
        }
        unsent += flush()
        if (unsent === '' && !hasEnded) await new Promise<void>((resolve) => (wakeReader = resolve))
        await nextTick()
        if (isCancelled) return
        unsent += flush()
        if (unsent !== '') controller.enqueue(Buffer.from(unsent))
        unsent = ''
        if (hasEnded) controller.close()
        wakeWriter()
      },
      cancel() {
        isCancelled = true
        end()
      },
    },
    { highWaterMark: 0 },
  )
  return new Response(body, {
    headers: {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
    },
  })
}
