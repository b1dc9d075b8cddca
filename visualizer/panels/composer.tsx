import { type KeyboardEvent, useRef, useState } from 'react'
import type { RemoteSession } from '../../src/client/index.js'
import { messageOf } from '../../src/conversation/errors.js'
import type { SendMode } from '../../src/conversation/records.js'
import type { Shown } from '../shown.js'
import { exactJson } from '../wording.js'
import { sessionLink } from './sidebar.js'

interface Props extends Shown {
  session: RemoteSession
  parent?: string
  goLive(): void
}

/** All that acts on the session: messages, approvals and cancel. */
export function Composer({ history, moment, isLive, session, parent, goLive }: Props) {
  const [text, setText] = useState('')
  const [error, setError] = useState<string>()
  const box = useRef<HTMLTextAreaElement>(null)
  const { turn } = history.latest.progress

  async function act(request: Promise<unknown>, undo?: () => void) {
    setError(undefined)
    goLive()
    // The button that was pressed is about to go, and would take the keyboard's place with it.
    box.current?.focus()
    await request.catch((failure) => {
      setError(messageOf(failure))
      undo?.()
    })
  }

  function send(mode: SendMode) {
    if (text.trim() === '') return
    setText('')
    act(session.submit(text, { mode }), () => setText((typed) => text + typed))
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return
    event.preventDefault()
    send('queue')
  }

  if (parent !== undefined)
    return (
      <p className="composer">
        This is a subagent. Answer it in <a href={sessionLink(parent)}>the session that runs it</a>.
      </p>
    )
  return (
    <div className="composer">
      <div className="approvals">
        {history.openApprovals(moment).map(({ callId, name, input }) => (
          <fieldset key={callId} className="approval" disabled={!isLive} aria-label={`Approval of ${name}`}>
            <p>
              Run <b>{name}</b>?
            </p>
            <button type="button" onClick={() => act(session.answer(callId, { approved: false }))}>
              Deny
            </button>
            <button
              type="button"
              className="primary"
              onClick={() => act(session.answer(callId, { approved: true }))}
            >
              Approve
            </button>
            <pre>{exactJson(input)}</pre>
          </fieldset>
        ))}
      </div>
      {error && <p role="alert">{error}</p>}
      <div className="box">
        <textarea
          ref={box}
          aria-label="Message"
          placeholder="Send a message"
          rows={1}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={onKeyDown}
        />
        {turn && text && (
          <button type="button" title="Join the running turn at its next step" onClick={() => send('steer')}>
            Steer
          </button>
        )}
        {turn && (
          <button type="button" onClick={() => act(session.cancel({ id: turn.id }))}>
            Cancel
          </button>
        )}
        <button type="button" className="primary" disabled={text.trim() === ''} onClick={() => send('queue')}>
          Send
        </button>
      </div>
    </div>
  )
}
