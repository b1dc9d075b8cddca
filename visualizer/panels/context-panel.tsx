import { type Message, textOf } from '../../src/conversation/messages.js'
import type { Moment } from '../history/moments.js'
import type { ModelContext } from '../history/use-context.js'
import { count, number } from '../wording.js'
import { LongList } from './long-list.js'
import { Body, Fold } from './message.js'

/** The messages of the model's next request, one line each, under the summary in full. */
export function ContextPanel({
  moment: { seq, tokens, limit },
  context,
}: {
  moment: Moment
  context: ModelContext
}) {
  const { messages, error, at } = context
  return (
    <div className="panel context" aria-busy={at !== seq}>
      <div className="heading">
        <h2>What the model sees</h2>
        <span>{count(messages.length, 'message')}</span>
      </div>
      {limit > 0 && (
        <div className={tokens > limit ? 'gauge over' : 'gauge'}>
          <progress aria-label="Context used" value={tokens} max={limit} />
          <p>
            <strong>{number(tokens)}</strong> of {number(limit)} tokens at the last count
          </p>
        </div>
      )}
      <LongList
        label="What the model sees"
        count={messages.length}
        footer={error && <p role="alert">{error}</p>}
      >
        {(index) => <Line key={messages[index]?.seq} message={messages[index] as Message} />}
      </LongList>
    </div>
  )
}

function Line({ message }: { message: Message }) {
  const { role, content } = message
  if (message.role === 'user' && message.kind === 'summary')
    return (
      <div className="said summary">
        <small>summary</small>
        <Body content={content} />
      </div>
    )
  const calls = (message.role === 'assistant' && message.toolCalls) || []
  const callText = calls.map((call) => `${call.name} ${call.arguments}`).join('\n')
  return (
    <Fold className={`line ${role}`} name={role} preview={textOf(content) || callText}>
      {() => (
        <>
          <Body content={content} />
          <div>{callText}</div>
        </>
      )}
    </Fold>
  )
}
