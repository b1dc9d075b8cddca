import { type ReactNode, useMemo } from 'react'
import { isSummary } from '../../src/conversation/apply-compaction.js'
import { countUpTo } from '../history/history.js'
import type { Row } from '../history/rows.js'
import type { ModelContext } from '../history/use-context.js'
import type { Seek, Shown } from '../shown.js'
import { LongList } from './long-list.js'
import { Body, MessageView } from './message.js'

interface Props extends Shown {
  draft: string
  reasoning: string
  context: ModelContext
  seek: Seek
  children: ReactNode
}

/** Everything that was said up to the moment. What the model no longer sees is faded. */
export function Transcript({ history, moment, isLive, draft, reasoning, context, seek, children }: Props) {
  const { rows, received } = history
  const kept = useMemo(() => new Set(context.messages.map(({ seq }) => seq)), [context])
  const compactedAt = context.messages.find(isSummary)?.seq ?? 0

  const view = (row: Row) =>
    row.role === 'note' ? (
      <button
        type="button"
        className={`note ${row.tone ?? ''}`}
        title="Go to this moment"
        onClick={() => seek(row.seq)}
      >
        {row.text}
      </button>
    ) : (
      <div className={row.seq < compactedAt && !kept.has(row.seq) ? 'dropped' : undefined}>
        <MessageView message={row} />
      </div>
    )

  const footer = (
    <>
      {moment.seq === 0 && <p className="empty">Send a message to start this session.</p>}
      {isLive && reasoning && (
        <div className="said reasoning">
          <small>reasoning</small>
          {reasoning}
        </div>
      )}
      {isLive && draft && <div className="said assistant draft">{draft}</div>}
      {moment.progress.queue.map(({ id, mode }) => (
        <div key={id} className="said user queued">
          <small>{mode === 'queue' ? 'queued' : mode}</small>
          <Body content={received.get(id) ?? ''} />
        </div>
      ))}
    </>
  )
  return (
    <div className="panel transcript">
      <div className="heading">
        <h2>Transcript</h2>
        {compactedAt > 0 && <span>Grey is no longer in the context</span>}
      </div>
      <LongList
        label="Transcript"
        count={countUpTo(rows, moment.seq, ({ seq }) => seq)}
        followEnd={isLive ? `${received.size} messages` : moment.seq}
        footer={footer}
      >
        {(index) => view(rows[index] as Row)}
      </LongList>
      {children}
    </div>
  )
}
