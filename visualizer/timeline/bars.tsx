import type { History } from '../history/history.js'
import type { Span, SpanKind } from '../history/spans.js'
import { duration } from '../wording.js'
import { LANES, type Viewport } from './geometry.js'

const LANE_OF: Record<SpanKind, keyof typeof LANES> = {
  turn: 'Turn',
  model: 'Model',
  tool: 'Tools',
  wait: 'Waits',
  summary: 'Summaries',
  ready: 'Summaries',
  compaction: 'Summaries',
}

const TOOLS_HEIGHT = LANES.Waits.top - LANES.Tools.top - 3
const CHARACTER_WIDTH = 5.5

export function Bars({ history, view }: { history: History; view: Viewport }) {
  const visible = history.spans.all.filter(({ from, to = Infinity }) => from <= view.last && to >= view.first)
  const toolRows = visible.reduce(
    (most, { kind, row }) => (kind === 'tool' ? Math.max(most, row + 1) : most),
    2,
  )

  function bar({ kind, label, from, to, row, failed }: Span) {
    const lane = LANES[LANE_OF[kind]]
    const pitch = kind === 'tool' ? TOOLS_HEIGHT / toolRows : 0
    const height = pitch ? Math.max(1, pitch - 1) : lane.height
    const x = Math.max(-4, view.xOf(from))
    const width = Math.max(2, Math.min(view.width + 4, view.xOf(to)) - x)
    const timeOf = (seq: number) => history.at(seq).record?.at ?? 0
    const took = to === undefined ? 'running' : duration(timeOf(to) - timeOf(from))
    const room = Math.floor((width - 4) / CHARACTER_WIDTH)
    const text = kind === 'model' ? fitted(room, took) : fitted(room, label, took)
    return (
      <g
        key={`${kind} ${from}`}
        className={`bar ${kind}${failed ? ' failed' : ''}`}
        data-span={kind}
        transform={`translate(${x} ${lane.top + row * pitch})`}
      >
        <title>{`${label} · ${took}`}</title>
        <rect width={width} height={height} rx={3} />
        {text && height > 12 && (
          <text x={4} y={height / 2}>
            {text}
          </text>
        )}
      </g>
    )
  }

  return <g>{visible.map(bar)}</g>
}

/** As much as fits in so many characters. */
function fitted(room: number, name: string, detail?: string): string {
  const whole = detail ? `${name} · ${detail}` : name
  if (whole.length <= room) return whole
  if (name.length <= room) return name
  return detail && room > 4 ? `${name.slice(0, room - 2)}…` : ''
}
