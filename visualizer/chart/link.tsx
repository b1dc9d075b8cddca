import type { ElkPoint as Point } from 'elkjs'

const LOOKS = ['untaken', 'taken', 'lit'] as const
type Look = (typeof LOOKS)[number]

const CORNER = 8

/** A line between two states, with an arrowhead for each way that it can be taken. */
export function Link({ points, forth, back }: { points: Point[]; forth: Look; back?: Look }) {
  const strongest = LOOKS.findLast((look) => look === forth || look === back)
  return (
    <g className="link">
      <path className={`line ${strongest}`} d={rounded(points)} />
      <path className={`head ${forth}`} d={arrowhead(points)} />
      {back && <path className={`head ${back}`} d={arrowhead(points.toReversed())} />}
    </g>
  )
}

function toward(from: Point, to: Point, most: number): string {
  const length = Math.hypot(to.x - from.x, to.y - from.y)
  const share = Math.min(0.5, most / length)
  return `${from.x + (to.x - from.x) * share} ${from.y + (to.y - from.y) * share}`
}

function rounded(points: Point[]): string {
  const pieces = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]]
    if (!before) return `M${toward(point, after ?? point, 1)}`
    if (!after) return `L${toward(point, before, 2)}`
    return `L${toward(point, before, CORNER)} Q${point.x} ${point.y} ${toward(point, after, CORNER)}`
  })
  return pieces.join(' ')
}

function arrowhead(points: Point[]): string {
  const [before, tip] = points.slice(-2) as [Point, Point]
  const [dx, dy] = [Math.sign(Math.round(tip.x - before.x)), Math.sign(Math.round(tip.y - before.y))]
  return `M${tip.x} ${tip.y} l${-7 * dx + 3.5 * dy} ${-7 * dy + 3.5 * dx} l${-7 * dy} ${-7 * dx}z`
}
