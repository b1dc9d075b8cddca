import { useEffect, useState } from 'react'
import type { RemoteSession } from '../../src/client/index.js'
import { emptyFeed, type Feed, follow } from './feed.js'

/** However fast events come, it renders once a frame. */
export function useFeed(session: RemoteSession): Feed {
  const [feed, show] = useState(emptyFeed)
  useEffect(() => {
    let frame = 0
    return follow(session, (next) => {
      cancelAnimationFrame(frame)
      frame = requestAnimationFrame(() => show(next))
    })
  }, [session])
  return feed
}
