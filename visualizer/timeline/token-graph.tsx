import type { Budget } from '../../src/compaction/budget.js'
import type { History } from '../history/history.js'
import type { Moment } from '../history/moments.js'
import { number } from '../wording.js'
import { HEIGHT, LANES, type Viewport } from './geometry.js'

interface Props {
  history: History
  view: Viewport
  budget?: Budget
}

/** The size of the context, under the lines at which it is summarized and compacted. */
export function TokenGraph({ history, view, budget }: Props) {
  const moments = history.moments.slice(view.first, view.last + 1).filter(({ limit }) => limit > 0)
  const [first, last] = [moments[0], moments.at(-1)]
  if (!first || !last) return null
  // The log has the limit but not this line, and other settings than today's may have had another.
  const backgroundAt = budget?.limit === last.limit ? budget.backgroundAt : undefined
  const top = Math.max(...moments.map(({ tokens, limit }) => Math.max(tokens, limit)))
  const yOf = (tokens: number) => HEIGHT - 1 - (tokens / top) * (LANES.Tokens.height - 14)
  const steps = (tokensOf: (moment: Moment) => number) =>
    moments.map((moment) => `H${view.xOf(moment.seq)}V${yOf(tokensOf(moment))}`).join('')
  const size = `M${view.xOf(first.seq)} ${yOf(first.tokens)}${steps(({ tokens }) => tokens)}H${view.xOf(undefined)}`
  return (
    <g className="tokens">
      <path className="area" d={`${size}V${HEIGHT}H${view.xOf(first.seq)}z`} />
      <path className="size" d={size} />
      <g className="rule limit">
        <path d={`M0 ${yOf(first.limit)}${steps(({ limit }) => limit)}H${view.width}`} />
        <text x={8} y={yOf(first.limit) - 4}>
          compacts at {number(first.limit)}
        </text>
      </g>
      {backgroundAt !== undefined && (
        <g className="rule background">
          <path d={`M0 ${yOf(backgroundAt)}H${view.width}`} />
          <text x={8} y={Math.max(yOf(backgroundAt) - 4, yOf(first.limit) + 12)}>
            summarizes in the background at {number(backgroundAt)}
          </text>
        </g>
      )}
    </g>
  )
}
