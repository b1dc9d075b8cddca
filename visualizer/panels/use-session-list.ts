import { useEffect, useState } from 'react'
import type { SessionInfo } from '../../src/client/index.js'
import { messageOf } from '../../src/conversation/errors.js'
import { client } from '../server.js'

const PAGE_SIZE = 100
const REFRESH_MS = 1000

export interface SessionList {
  sessions?: SessionInfo[]
  error?: string
  /** Given while there are older sessions. */
  showMore?(): void
}

async function readPages(
  pages: number,
  cursor?: string,
): Promise<{ sessions: SessionInfo[]; cursor?: string }> {
  const page = await client.list({ limit: PAGE_SIZE, cursor })
  if (pages === 1 || !page.cursor) return page
  const rest = await readPages(pages - 1, page.cursor)
  return { sessions: [...page.sessions, ...rest.sessions], cursor: rest.cursor }
}

const explain = (error: { code?: string }) =>
  error.code === 'unauthorized'
    ? 'The server was restarted. Open the new address that it printed.'
    : messageOf(error)

/** The newest sessions, kept current. */
export function useSessionList(): SessionList {
  const [pages, setPages] = useState(1)
  const [list, setList] = useState<SessionList>({})
  useEffect(() => {
    let isCurrent = true
    async function refresh() {
      const change = await readPages(pages).then(
        ({ sessions, cursor }) => ({
          sessions,
          error: undefined,
          showMore: cursor ? () => setPages(pages + 1) : undefined,
        }),
        (error) => ({ error: explain(error) }),
      )
      if (!isCurrent) return
      setList((before) => ({ ...before, ...change }))
      setTimeout(refresh, REFRESH_MS)
    }
    refresh()
    return () => {
      isCurrent = false
    }
  }, [pages])
  return list
}
