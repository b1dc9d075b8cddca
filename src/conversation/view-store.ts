import { createStore } from '@xstate/store'
import type { SessionEvent } from './events.js'
import { type SessionView, updateView } from './view.js'

/** An @xstate/store store of a session's view, which follows the events that it is sent. */
export function createViewStore(initial: SessionView) {
  return createStore({
    context: initial,
    on: {
      event: (view: SessionView, { event }: { event: SessionEvent }) => updateView(view, event),
      reset: (_: SessionView, { view }: { view: SessionView }) => view,
    },
  })
}

export type ViewStore = ReturnType<typeof createViewStore>
