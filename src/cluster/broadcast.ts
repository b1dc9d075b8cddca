import type { LiveEvent, SessionEvent } from '../conversation/events.js'
import type { Update } from './bus.js'
import type { Node } from './node.js'

/** How long deltas are merged. It grows with the sessions, since all notifications pass through one queue. */
const gatherMs = (sessions: number): number => Math.min(Math.max(25, sessions / 4), 500)

/** Tells other nodes of this node's events: live ones whole, and of records only how far the log has come. */
export function broadcastEvents({ host, bus }: Node): void {
  const gathered = new Map<string, Update[]>()
  let timer: NodeJS.Timeout | undefined

  const flush = () => {
    clearTimeout(timer)
    timer = undefined
    for (const [id, updates] of gathered) for (const update of updates) bus.update(id, update)
    gathered.clear()
  }

  const next = ({ sessionId, ...event }: SessionEvent) => {
    const seq = event.seq ?? host.loaded.get(sessionId)?.journal.stored.seq
    if (seq === undefined) return
    const updates = gathered.get(sessionId) ?? []
    const live = event.seq === undefined ? event : undefined
    const last = updates.at(-1)
    if (last && !last.event) Object.assign(last, { seq, event: live })
    else if (!(live && last?.seq === seq && merge(last.event, live))) updates.push({ seq, event: live })
    gathered.set(sessionId, updates)
    timer ??= setTimeout(flush, gatherMs(host.loaded.size))
  }

  host.hub.listen(undefined, { next, complete: flush })
  bus.on('signal', ({ type, id }) => {
    const turnId = host.loaded.get(id)?.journal.stored.turnId
    const text = host.hub.draftOf(id)
    if (type === 'watched' && turnId !== undefined && text)
      next({ type: 'text.delta', text, offset: 0, sessionId: id, turnId })
  })
}

/** Adds a delta to the one before it, where it goes on from that one. */
function merge(before: LiveEvent | undefined, event: LiveEvent): boolean {
  const goesOn =
    (before?.type === 'reasoning.delta' && event.type === 'reasoning.delta') ||
    (before?.type === 'text.delta' &&
      event.type === 'text.delta' &&
      event.offset === before.offset + before.text.length)
  if (goesOn) before.text += event.text
  return goesOn
}
