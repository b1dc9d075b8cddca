import type { Seek, Shown } from '../shown.js'
import { clock, number } from '../wording.js'

/** Goes to any record of the log, or from one model call to the next. */
export function Slider({ history, moment, isLive, seek }: Shown & { seek: Seek }) {
  const { seq, record } = moment
  const last = history.latest.seq
  const place = record ? `${number(seq)} of ${number(last)}` : ''

  function toModelCall(direction: number) {
    let next = seq + direction
    while (next > 1 && next < last && history.at(next).record?.type !== 'model.started') next += direction
    seek(next)
  }

  return (
    <div className="slider">
      <button
        type="button"
        aria-label="Previous model call"
        title="Previous model call"
        onClick={() => toModelCall(-1)}
      >
        ‹
      </button>
      <button
        type="button"
        aria-label="Next model call"
        title="Next model call"
        onClick={() => toModelCall(1)}
      >
        ›
      </button>
      <input
        type="range"
        aria-label="Moment in the session"
        aria-valuetext={`Record ${place}: ${record?.type}`}
        min={1}
        max={last}
        value={seq}
        disabled={last === 0}
        onChange={({ target }) => seek(target.valueAsNumber)}
      />
      <p>
        {record && (
          <>
            <code>{record.type}</code> {place} · {clock(record.at)}
          </>
        )}
      </p>
      <button
        type="button"
        className="live"
        aria-pressed={isLive}
        onClick={() => seek(isLive ? last - 1 : last)}
      >
        Live
      </button>
    </div>
  )
}
