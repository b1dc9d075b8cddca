import { EMPTY_LOG } from '../conversation/log-state.js'
import { viewOf } from '../conversation/view.js'
import { createViewStore } from '../conversation/view-store.js'
import { guardSubscribers } from './guarded.js'
import type { Host } from './host.js'
import type { Tenure } from './tenure.js'
import type { Session } from './types.js'

/** An app that holds only a view keeps its session alive too, so that `open` gives the one that the view follows. */
const sessionOfView = new WeakMap<object, Session>()

/** Made at first use, so that a session with no UI pays nothing for it. */
export function watchView({ hub, loaded }: Host, tenure: Tenure, session: Session): Session['view'] {
  const state = loaded.get(tenure.id)?.journal.stored
  const store = createViewStore(viewOf(state ?? EMPTY_LOG, hub.draftOf(tenure.id)))
  const reset = (view: Parameters<typeof createViewStore>[0]) => {
    if (view.seq > store.getSnapshot().context.seq) store.send({ type: 'reset', view })
  }
  if (!state)
    session.state().then(
      ({ view }) => reset(view),
      () => {},
    )
  tenure.follow({
    next: (event) => store.send({ type: 'event', event }),
    reloaded: (stored) => reset(viewOf(stored, '')),
  })

  sessionOfView.set(store, session)
  return guardSubscribers(store)
}
