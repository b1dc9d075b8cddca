import { useEffect, useState } from 'react'
import type { RemoteSession, SessionState } from '../../src/client/index.js'
import { messageOf } from '../../src/conversation/errors.js'
import { endsDraft } from '../../src/conversation/events.js'
import { History } from './history.js'

/** A session's log so far, and what is not in it. */
export interface Feed {
  history: History
  isLoaded: boolean
  /** Of the reply that is streaming. */
  draft: string
  reasoning: string
  state?: SessionState
  error?: string
}

/** A session is made by its first message, and can be watched before that. */
const unlessNew = (error: { code?: string }) =>
  error.code === 'session_not_found' ? undefined : Promise.reject(error)

const NO_REPLY = { draft: '', reasoning: '' }
const REASONING_SHOWN = 400
const PAGE_SIZE = 2500

/** Asks for each page one ahead, so that the server reads it while the browser takes in the one before. */
function* pagesUpTo(session: RemoteSession, seq: number) {
  const ask = (after: number) => session.records({ after, limit: Math.min(PAGE_SIZE, seq - after) })
  let next = ask(0)
  for (let after = 0; after < seq; after += PAGE_SIZE) {
    const page = next
    next = ask(after + PAGE_SIZE)
    yield page
  }
}

/** Reads the whole log, then follows it. However fast events come, it renders once a frame. */
export function useFeed(session: RemoteSession): Feed {
  const [shown, show] = useState<Feed>(() => ({ history: new History(), isLoaded: false, ...NO_REPLY }))
  useEffect(() => {
    let feed: Feed = { history: new History(), isLoaded: true, ...NO_REPLY }
    let frame = 0
    const update = (change: Partial<Feed>) => {
      feed = { ...feed, ...change }
      cancelAnimationFrame(frame)
      frame = requestAnimationFrame(() => show(feed))
    }
    const fail = (error: unknown) => update({ error: messageOf(error) })
    const readState = () => session.state().catch(unlessNew)

    async function follow() {
      const { history } = feed
      feed.state = await readState()
      for (const page of pagesUpTo(session, feed.state?.info.seq ?? 0))
        for (const record of await page) history.add(record)
      show(feed)
      for await (const event of session.events({ after: history.latest.seq })) {
        if (event.type === 'text.delta') update({ draft: feed.draft.slice(0, event.offset) + event.text })
        if (event.type === 'reasoning.delta')
          update({ reasoning: (feed.reasoning + event.text).slice(-REASONING_SHOWN) })
        if (event.type === 'store.failed')
          update({ error: `The turn is held until its log can be written: ${event.error}` })
        if (event.seq === undefined) continue
        history.add(event)
        update({ error: undefined, ...(endsDraft(event) && NO_REPLY) })
        if (event.type === 'turn.started') readState().then((state) => update({ state }), fail)
      }
    }

    follow().catch(fail)
    return () => session.close()
  }, [session])
  return shown
}
