import { useEffect, useState } from 'react'
import { statusOf } from '../../src/conversation/standing.js'
import { totalTokens } from '../../src/conversation/usage.js'
import { explain } from '../history/why.js'
import { settings } from '../server.js'
import type { Shown } from '../shown.js'
import { duration, number } from '../wording.js'

const MAY_BE_STOPPED =
  'Nothing was logged since this server started. If no other process runs this turn, a message resumes it.'

/** Says why the session is where it is. */
export function Status({
  history,
  moment,
  isLive,
  model,
  error,
}: Shown & { model?: string; error?: string }) {
  const [headline, detail] = explain(moment, history)
  const { turn, cause, record, steps, usage, progress } = moment
  const mayBeStopped = isLive && statusOf(progress) === 'running' && (record?.at ?? 0) < settings.startedAt
  const figures = {
    Model: moment.model?.split(' at ')[0] ?? model,
    'Model calls': number(steps),
    'Tokens spent': number(totalTokens(usage)),
    Cost: usage.cost === undefined ? undefined : `$${usage.cost.toFixed(usage.cost < 1 ? 4 : 2)}`,
  }
  return (
    <header data-turn={turn}>
      <div className="why">
        <div>
          <h2 role="status">{headline}</h2>
          {isLive && cause && turn !== 'idle' && <Elapsed since={cause.at} />}
          {!isLive && <span className="past">in the past</span>}
        </div>
        {error ? <p role="alert">{error}</p> : <p>{mayBeStopped ? MAY_BE_STOPPED : detail}</p>}
      </div>
      <dl>
        {Object.entries(figures).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
    </header>
  )
}

function Elapsed({ since }: { since: number }) {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 100)
    return () => clearInterval(timer)
  }, [])
  return now - since >= 1000 && <time>{duration(now - since)}</time>
}
