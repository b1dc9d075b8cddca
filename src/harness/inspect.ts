import type { InspectionEvent, Observer } from 'xstate'
import { runGuarded } from './guarded.js'

export type Inspector = Observer<InspectionEvent> | ((event: InspectionEvent) => void)

/** Passes XState's inspection events on. Unless `withContent`, no text of the conversation is in them. */
export function forwardInspection(
  inspector: Inspector,
  withContent: boolean,
): (event: InspectionEvent) => void {
  const next = typeof inspector === 'function' ? inspector : inspector.next?.bind(inspector)
  return (event) => runGuarded(() => next?.(withContent ? event : withoutContent(event)))
}

/** The machine's context holds no text. Events, the parameters of actions and the outputs of actors do. */
function withoutContent(inspected: InspectionEvent): InspectionEvent {
  const bare = { ...inspected }
  if ('event' in bare) bare.event = { type: bare.event.type }
  if ('action' in bare) bare.action = { type: bare.action.type, params: undefined }
  if ('snapshot' in bare && !('value' in bare.snapshot)) {
    bare.snapshot = {
      status: bare.snapshot.status,
      output: undefined,
      error: undefined,
    } as typeof bare.snapshot
  }
  return bare
}
