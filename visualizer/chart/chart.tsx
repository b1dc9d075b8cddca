import { useState } from 'react'
import { linkKey, linksAlong } from '../history/history.js'
import type { Shown } from '../shown.js'
import type { PlacedRegion, PlacedState } from './layout.js'
import { Link } from './link.js'

/** The machine's regions, laid out by build.ts. */
declare const CHART: PlacedRegion[]

export function Chart({ history, moment }: Shown) {
  const [studied, study] = useState<PlacedState>()
  const active: Record<string, string> = { turn: moment.turn, summary: moment.summary }
  const latest = linksAlong(moment.trail)
  const wasTaken = (key: string) => (history.firstTaken.get(key) ?? Infinity) <= moment.seq
  const taken = [...history.firstTaken.keys()].filter(wasTaken)
  const visited = new Set(taken.flatMap((key) => key.split(' ')))
  const lookOf = (from: string, to: string) => {
    const key = linkKey(from, to)
    if (studied ? studied.name === from : latest.includes(key)) return 'lit'
    return wasTaken(key) ? 'taken' : 'untaken'
  }
  return (
    <section className="chart" aria-label="Statechart">
      {CHART.map(({ name, description, width, height, states, links }) => (
        <div key={name} className={`region ${name}`} data-region={name}>
          <h2 title={description}>{name}</h2>
          <svg
            viewBox={`0 0 ${width} ${height}`}
            style={{ maxWidth: width * 1.15 }}
            aria-label={`States of ${name}`}
          >
            {links.map(({ from, to, twoWay, points }) => (
              <Link
                key={linkKey(from, to)}
                points={points}
                forth={lookOf(from, to)}
                back={twoWay ? lookOf(to, from) : undefined}
              />
            ))}
            {states.map((state) => (
              <State
                key={state.name}
                state={state}
                isActive={state.name === active[name]}
                wasVisited={visited.has(state.name)}
                study={study}
              />
            ))}
          </svg>
        </div>
      ))}
      {studied && <Exits state={studied} />}
    </section>
  )
}

interface StateProps {
  state: PlacedState
  isActive: boolean
  wasVisited: boolean
  study(state?: PlacedState): void
}

function State({ state, isActive, wasVisited, study }: StateProps) {
  const { name, description, x, y, width, height } = state
  const [enter, leave] = [() => study(state), () => study()]
  return (
    <foreignObject x={x} y={y} width={width} height={height}>
      <button
        type="button"
        className={wasVisited ? 'state visited' : 'state'}
        data-state={name}
        aria-current={isActive}
        aria-description={description}
        onPointerEnter={enter}
        onPointerLeave={leave}
        onFocus={enter}
        onBlur={leave}
      >
        {name}
      </button>
    </foreignObject>
  )
}

/** Every way out of a state, those that the chart does not draw included. */
function Exits({ state: { name, description, exits } }: { state: PlacedState }) {
  const lines = exits.map(({ trigger, guard, target }) => ({
    when: guard ? `${trigger} [${guard}]` : trigger,
    target,
  }))
  return (
    <div className="exits" role="tooltip">
      <h3>{name}</h3>
      <p>{description}</p>
      <dl>
        {lines.map(({ when, target }) => (
          <div key={when}>
            <dt>{when}</dt>
            <dd>→ {target}</dd>
          </div>
        ))}
      </dl>
    </div>
  )
}
