import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect'
import type { InspectionEvent } from 'xstate'
import type { TurnContext } from '../../machines/types.js'

export interface StatelyFeed {
  inspect(event: InspectionEvent): void
  /** The definition and the latest state of each machine, for a receiver that comes late. */
  catchUp(): string[]
}

/** Turns inspection events into the messages of Stately's protocol. */
export function statelyFeed(withContent: boolean, broadcast: (message: string) => void): StatelyFeed {
  const latest = new Map<string, string>()

  function send(event: StatelyInspectionEvent): void {
    const message = JSON.stringify(event)
    if (event.type !== '@xstate.event') latest.set(`${event.type} ${event.sessionId}`, message)
    broadcast(message)
  }

  const inspector = createInspector({ send }, { serialize: withContent ? undefined : allowed })
  return {
    inspect(event) {
      // Each step invokes several actors, which would bury the machines in Stately's list.
      if (event.actorRef.sessionId === event.rootId) inspector.inspect.next?.(event)
    },
    catchUp: () => [...latest.values()],
  }
}

/** Names of states and events, and counts. Ids and a model's address stay here too. */
function allowed(inspected: StatelyInspectionEvent): StatelyInspectionEvent {
  const event = 'event' in inspected ? { event: { type: inspected.event.type } } : {}
  if (!('snapshot' in inspected)) return { ...inspected, ...event }
  const { status, value, context } = Object(inspected.snapshot)
  const { queue, turn, compacting }: TurnContext = context
  const counts = {
    queued: queue.length,
    steps: turn?.steps,
    usage: turn?.usage,
    size: turn?.call.size,
    compacting,
  }
  return { ...inspected, ...event, snapshot: { status, value, context: counts } } as StatelyInspectionEvent
}
