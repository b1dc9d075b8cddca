import type { ActorRefLike, InspectionEvent, Observer, Snapshot } from 'xstate'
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

/** The machine's context holds no text. Events, the parameters of actions and the outcomes of actors do. */
function withoutContent(inspected: InspectionEvent): InspectionEvent {
  const bare = { ...inspected, actorRef: veiled(inspected.actorRef) }
  if ('sourceRef' in bare) bare.sourceRef &&= veiled(bare.sourceRef)
  if ('event' in bare) bare.event = { type: bare.event.type }
  if ('action' in bare) bare.action = { type: bare.action.type, params: undefined }
  if ('snapshot' in bare) bare.snapshot = withoutOutcome(bare.snapshot)
  return bare
}

function withoutOutcome(snapshot: Snapshot<unknown>): Snapshot<unknown> {
  const kept = 'value' in snapshot ? snapshot : { status: snapshot.status }
  return { ...kept, output: undefined, error: undefined } as Snapshot<unknown>
}

const veils = new WeakMap<ActorRefLike, ActorRefLike>()

/** Stately's inspector asks an actor for its snapshot a moment later, when it may hold the model's reply. */
function veiled(actor: ActorRefLike): ActorRefLike {
  const isInvoked = '_parent' in actor && actor._parent !== undefined
  if (!isInvoked) return actor
  const veil =
    veils.get(actor) ??
    Object.create(actor, { getSnapshot: { value: () => withoutOutcome(actor.getSnapshot()) } })
  veils.set(actor, veil)
  return veil
}
