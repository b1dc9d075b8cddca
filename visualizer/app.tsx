import { useEffect, useSyncExternalStore } from 'react'
import { Sidebar, sessionLink } from './panels/sidebar.js'
import { useSessionList } from './panels/use-session-list.js'
import { SessionPage } from './session-page.js'

function onHashChange(listener: () => void) {
  addEventListener('hashchange', listener)
  return () => removeEventListener('hashchange', listener)
}

const newSessionLink = () => sessionLink(`chat-${crypto.randomUUID().slice(0, 8)}`)

export function App() {
  const id = new URLSearchParams(useSyncExternalStore(onHashChange, () => location.hash).slice(1)).get(
    'session',
  )
  const list = useSessionList()
  const { sessions } = list
  useEffect(() => {
    if (id !== null || !sessions) return
    const newest = sessions.find(({ parent }) => parent === undefined)
    location.replace(newest ? sessionLink(newest.id) : newSessionLink())
  }, [id, sessions])
  return (
    <>
      <Sidebar list={list} current={id} onNew={() => location.assign(newSessionLink())} />
      {id !== null && <SessionPage key={id} id={id} serverError={list.error} />}
    </>
  )
}
