import { EMPTY_LOG } from '../conversation/log-state.js'
import { viewOf } from '../conversation/view.js'
import { createViewStore } from '../conversation/view-store.js'
import { guardSubscribers, runGuarded } from './guarded.js'
import type { Host } from './host.js'
import type { Tenure } from './tenure.js'
import type { Session } from './types.js'

/** An app that holds only a view keeps its session alive too, so that `open` gives the one that the view follows. */
const sessionOfView = new WeakMap<object, Session>()

/** Made at first use, so that a session with no UI pays nothing for it. */
export function watchView({ hub, loaded }: Host, tenure: Tenure, session: Session): Session['view'] {
  const state = loaded.get(tenure.id)?.journal.stored
  const store = createViewStore(viewOf(state ?? EMPTY_LOG, hub.draftOf(tenure.id)))
  // The app's code can also run in here by other ways, such as `inspect` or an atom of its own.
  const send = (event: Parameters<typeof store.send>[0]) => runGuarded(() => store.send(event))
  const reset = (view: Parameters<typeof createViewStore>[0]) => {
    if (view.seq > store.getSnapshot().context.seq) send({ type: 'reset', view })
  }
  if (!state)
    session.state().then(
      ({ view }) => reset(view),
      () => {},
    )
  tenure.follow({
    next: (event) => send({ type: 'event', event }),
    reloaded: (stored) => reset(viewOf(stored, '')),
  })

  sessionOfView.set(store, session)
  return guardSubscribers(store)
}
