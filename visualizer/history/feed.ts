import type { RemoteSession, SessionEvent, SessionState, StoredEvent } from '../../src/client/index.js'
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

const NO_REPLY = { draft: '', reasoning: '' }
const REASONING_SHOWN = 400
const PAGE_SIZE = 2500
const POLL_MS = 1000

export const emptyFeed = (): Feed => ({ history: new History(), isLoaded: false, ...NO_REPLY })

/** A session is made by its first message, and can be watched before that. */
const unlessNew = (error: { code?: string }) =>
  error.code === 'session_not_found' ? undefined : Promise.reject(error)

/** Reads the whole log, then follows it until the function that it returns is called. */
export function follow(session: RemoteSession, onChange: (feed: Feed) => void): () => void {
  let feed = emptyFeed()
  let isClosed = false
  const { history } = feed
  const readState = () => session.state().catch(unlessNew)
  const fail = (error: unknown) => update({ error: messageOf(error) })

  function update(change: Partial<Feed>): void {
    feed = { ...feed, ...change, isLoaded: true }
    onChange(feed)
  }

  function take(record: StoredEvent): void {
    if (record.seq !== history.latest.seq + 1) return
    history.add(record)
    update({ error: undefined })
    if (record.type === 'turn.started') readState().then((state) => update({ state }), fail)
  }

  async function listen(): Promise<void> {
    for await (const event of session.events({ after: history.latest.seq })) {
      update(changeOf(feed, event))
      if (event.seq !== undefined) take(event)
    }
  }

  /** The stream tells only of what this server runs, and another process may run the session. */
  async function poll(): Promise<void> {
    // The list of sessions reports a server that is away.
    for (const record of await session.records({ after: history.latest.seq }).catch(() => [])) take(record)
    if (!isClosed) setTimeout(poll, POLL_MS)
  }

  async function start(): Promise<void> {
    const state = await readState()
    for (const page of pagesUpTo(session, state?.info.seq ?? 0))
      for (const record of await page) history.add(record)
    update({ state })
    await Promise.all([listen(), poll()])
  }

  function close(): void {
    isClosed = true
    session.close()
  }

  start().catch(fail).finally(close)
  return close
}

function changeOf({ draft, reasoning }: Feed, event: SessionEvent): Partial<Feed> {
  switch (event.type) {
    case 'text.delta':
      return { draft: draft.slice(0, event.offset) + event.text }
    case 'reasoning.delta':
      return { reasoning: (reasoning + event.text).slice(-REASONING_SHOWN) }
    case 'store.failed':
      return { error: `The turn is held until its log can be written: ${event.error}` }
    default:
      return endsDraft(event) ? NO_REPLY : {}
  }
}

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
