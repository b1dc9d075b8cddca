import { useState, useSyncExternalStore } from 'react'
import { createRoot } from 'react-dom/client'
import { createClient } from 'turnwise/client'

const address = new URLSearchParams(location.hash.slice(1))
const session = createClient({ url: '/api', token: address.get('token') }).session(
  address.get('session') ?? 'chat',
)

function hookOf(store) {
  const subscribe = (onChange) => store.subscribe(onChange).unsubscribe
  return () => useSyncExternalStore(subscribe, () => store.getSnapshot().context)
}
const useView = hookOf(session.view)
const useConnection = hookOf(session.connection)

const textOf = (content) =>
  typeof content === 'string' ? content : content.map((part) => part.text ?? '[image]').join('\n')

function Chat() {
  const { status, messages, draft, approvals } = useView()
  const connection = useConnection()
  const [text, setText] = useState('')
  const [problem, setProblem] = useState()
  const report = (request) =>
    request.then(
      (result) => setProblem(result?.error?.message),
      (error) => setProblem(error.message),
    )

  function send(event) {
    event.preventDefault()
    setText('')
    setProblem(undefined)
    const result = session.send(text)
    result.catch(() => setText((typed) => typed || text))
    report(result)
  }

  return (
    <main>
      <div className="scroller">
        <div role="log">
          {messages.map(({ seq, role, content, toolCalls = [] }) => (
            <p key={seq} className={role}>
              {[textOf(content), ...toolCalls.map((call) => `${call.name} ${call.arguments}`)]
                .join('\n')
                .trim()}
            </p>
          ))}
          {draft && <p className="assistant draft">{draft}</p>}
          {approvals.map(({ callId, name, input }) => (
            <p key={callId} className="approval">
              Allow {name} {JSON.stringify(input)}?{' '}
              <button type="button" onClick={() => report(session.approve(callId))}>
                Approve
              </button>{' '}
              <button type="button" onClick={() => report(session.deny(callId))}>
                Deny
              </button>
            </p>
          ))}
        </div>
      </div>
      <p role="alert">{connection.error?.message ?? problem}</p>
      <form onSubmit={send}>
        <input aria-label="Message" required value={text} onChange={(event) => setText(event.target.value)} />
        <button type="submit">Send</button>
        <button type="button" disabled={status === 'idle'} onClick={() => report(session.cancel())}>
          Stop
        </button>
        <output>{connection.status === 'live' ? status : connection.status}</output>
      </form>
    </main>
  )
}

createRoot(document.getElementById('root')).render(<Chat />)
