import type { SessionEvent } from '../conversation/events.js'
import { SeenEvents } from '../conversation/seen-events.js'
import { readBatches } from '../persistence/codec.js'
import type { Store } from '../persistence/store.js'
import type { EventHub } from './event-hub.js'

/** A reader that falls this far behind is served from the store, so it cannot make memory grow. */
const MOST_BUFFERED_EVENTS = 1000
const MOST_BUFFERED_RECORDS = 50

/** A session's stored events after a `seq`, then the reply so far, then live events. No record is missed or repeated. */
export async function* followEvents(
  { store, hub }: { store: Pick<Store, 'records'>; hub: EventHub },
  sessionId: string,
  { after = 0, signal }: { after?: number; signal?: AbortSignal },
): AsyncGenerator<SessionEvent> {
  let buffer: SessionEvent[] = []
  let bufferedRecords = 0
  let isBehind = true
  let hasEnded = !!signal?.aborted
  let wake = () => {}
  const end = () => {
    hasEnded = true
    wake()
  }
  const next = (event: SessionEvent) => {
    if (event.seq !== undefined) bufferedRecords++
    if (buffer.length >= MOST_BUFFERED_EVENTS || bufferedRecords > MOST_BUFFERED_RECORDS) isBehind = true
    if (isBehind) buffer = []
    else buffer.push(event)
    wake()
  }
  const stopListening = hub.listen(sessionId, { next, complete: end })
  signal?.addEventListener('abort', end)

  const seen = new SeenEvents(after)
  let turnId = ''

  try {
    while (!signal?.aborted && (!hasEnded || buffer.length > 0)) {
      if (isBehind && !hasEnded) {
        bufferedRecords = 0
        // One record more than is needed, for the id of the turn that the reply so far belongs to.
        const from = Math.max(0, seen.seq - 1)
        for await (const records of readBatches(store, sessionId, from, Infinity, MOST_BUFFERED_RECORDS)) {
          for (const record of records) {
            if (record.type !== 'message.received' && record.type !== 'message.withdrawn')
              turnId = record.turnId
            const event = seen.take({ ...record, sessionId })
            if (event) yield event
            if (hasEnded) return
          }
        }
        // With a record published meanwhile, the draft may belong to a reply that this reader has not reached.
        if (bufferedRecords > 0) continue
        isBehind = false
        buffer = [{ type: 'text.delta', text: hub.draftOf(sessionId), offset: 0, sessionId, turnId }].filter(
          ({ text }) => text,
        ) as SessionEvent[]
      }
      const batch = buffer
      buffer = []
      bufferedRecords = 0
      for (const published of batch) {
        if (published.seq !== undefined && published.seq > seen.seq + 1) isBehind = true
        if (isBehind) break
        const event = seen.take(published)
        if (event) yield event
      }
      if (buffer.length === 0 && !isBehind && !hasEnded)
        await new Promise<void>((resolve) => (wake = resolve))
    }
  } finally {
    stopListening()
    signal?.removeEventListener('abort', end)
  }
}
