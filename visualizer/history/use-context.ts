import { useEffect, useRef, useState } from 'react'
import type { Message, RemoteSession } from '../../src/client/index.js'
import { messageOf } from '../../src/conversation/errors.js'

/** What the model would get as of a record. */
export interface ModelContext {
  at: number
  messages: Message[]
  error?: string
}

/** One request at a time, so a dragged slider asks only for where it is when the last answer comes. */
export function useModelContext(session: RemoteSession, at: number): ModelContext {
  const [context, setContext] = useState<ModelContext>({ at: 0, messages: [] })
  const isAsking = useRef(false)
  useEffect(() => {
    if (isAsking.current || context.at === at) return
    isAsking.current = true
    session
      .context({ at })
      .then(
        (messages) => ({ at, messages }),
        (error) => ({ at, messages: [], error: messageOf(error) }),
      )
      .then((answer) => {
        isAsking.current = false
        setContext(answer)
      })
  }, [session, at, context])
  return context
}
