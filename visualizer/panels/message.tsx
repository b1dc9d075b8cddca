import { memo, type ReactNode, useState } from 'react'
import { type Content, type Message, textOf } from '../../src/conversation/messages.js'
import { exactJson } from '../wording.js'

/** Text is only ever a text node, so no markup in it can act. */
export function Body({ content }: { content: Content }) {
  if (typeof content === 'string') return content
  return content.map((part, index) => {
    const key = `${part.type} ${index}`
    if (part.type === 'text') return <div key={key}>{part.text}</div>
    return <img key={key} alt="Part of the message" src={`data:${part.mediaType};base64,${part.data}`} />
  })
}

interface FoldProps {
  className: string
  name: string
  preview: string
  children(): ReactNode
}

/** One line that opens. What is inside costs nothing until then. */
export function Fold({ className, name, preview, children }: FoldProps) {
  const [isOpen, setOpen] = useState(false)
  return (
    <details className={`fold ${className}`} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <b>{name}</b> <span>{preview.slice(0, 120)}</span>
      </summary>
      {isOpen && <div className="inside">{children()}</div>}
    </details>
  )
}

export const MessageView = memo(({ message }: { message: Message }) => {
  const { content } = message
  if (message.role === 'tool')
    return (
      <Fold
        className={message.isError ? 'result failure' : 'result'}
        name={message.name}
        preview={textOf(content)}
      >
        {() => <Body content={content} />}
      </Fold>
    )
  if (message.role === 'user')
    return (
      <div className="said user">
        {message.kind && <small>{message.kind}</small>}
        <Body content={content} />
      </div>
    )
  return (
    <>
      {content && <div className="said assistant">{message.content}</div>}
      {message.toolCalls?.map((call) => (
        <Fold key={call.callId} className="call" name={call.name} preview={call.arguments}>
          {() => exactJson(JSON.parse(call.arguments))}
        </Fold>
      ))}
    </>
  )
})
