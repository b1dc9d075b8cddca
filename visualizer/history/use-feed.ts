import { useEffect, useState } from 'react'
import type { RemoteSession, SessionState } from '../../src/client/index.js'
import { messageOf } from '../../src/conversation/errors.js'
import { endsDraft } from '../../src/conversation/events.js'
import { History } from './history.js'

/** A session's log so far, and what is not in it. */
export interface Feed {
  history: History
  isLoaded: boolean
  draft: string
  state?: SessionState
  error?: string
}

/** A session is made by its first message, and can be watched before that. */
const unlessNew = (error: { code?: string }) =>
  error.code === 'session_not_found' ? undefined : Promise.reject(error)

/** Reads the whole log, then follows it. However fast events come, it renders once a frame. */
export function useFeed(session: RemoteSession): Feed {
  const [shown, show] = useState<Feed>(() => ({ history: new History(), isLoaded: false, draft: '' }))
  useEffect(() => {
    let feed: Feed = { history: new History(), isLoaded: true, draft: '' }
    let frame = 0
    const update = (change: Partial<Feed>) => {
      feed = { ...feed, ...change }
      cancelAnimationFrame(frame)
      frame = requestAnimationFrame(() => show(feed))
    }
    const fail = (error: unknown) => update({ error: messageOf(error) })
    const readState = () =>
      session
        .state()
        .then((state) => update({ state }), unlessNew)
        .catch(fail)

    async function follow() {
      const { history } = feed
      for (const record of (await session.records().catch(unlessNew)) ?? []) history.add(record)
      show(feed)
      readState()
      for await (const event of session.events({ after: history.latest.seq })) {
        if (event.type === 'text.delta') update({ draft: feed.draft.slice(0, event.offset) + event.text })
        if (event.type === 'store.failed')
          update({ error: `The turn is held until its log can be written: ${event.error}` })
        if (event.seq === undefined) continue
        history.add(event)
        update({ error: undefined, draft: endsDraft(event) ? '' : feed.draft })
        if (event.type === 'turn.started') readState()
      }
    }

    follow().catch(fail)
    return () => session.close()
  }, [session])
  return shown
}
