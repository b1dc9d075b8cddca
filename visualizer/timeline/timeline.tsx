import { type PointerEvent, useLayoutEffect, useRef, useState } from 'react'
import type { Budget } from '../../src/compaction/budget.js'
import { countUpTo } from '../history/history.js'
import type { Seek, Shown } from '../shown.js'
import { Bars } from './bars.js'
import { HEIGHT, LANES, type Viewport } from './geometry.js'
import { TokenGraph } from './token-graph.js'

/** Room after the latest record, for what is still running. */
const TAIL = 70
const MARGIN = 8
const SMALLEST_SCALE = 0.5
const LARGEST_SCALE = 1.5

/** What ran when, over the size of the context. A long session scrolls, and only the part in view is drawn. */
export function Timeline({ history, moment, isLive, seek, budget }: Shown & { seek: Seek; budget?: Budget }) {
  const scroller = useRef<HTMLDivElement>(null)
  const [width, setWidth] = useState(0)
  const [left, setLeft] = useState(0)
  const scaleToFit = (width - TAIL - MARGIN) / (history.latest.x || 1)
  const scale = scaleToFit < SMALLEST_SCALE ? 1 : Math.min(LARGEST_SCALE, scaleToFit)
  const offsetOf = (seq: number) => MARGIN + history.at(seq).x * scale
  const seqAt = (x: number) => countUpTo(history.moments, (x + left - MARGIN) / scale, (other) => other.x) - 1
  const cursor = offsetOf(moment.seq)

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement
    const observer = new ResizeObserver(() => setWidth(element.clientWidth))
    observer.observe(element)
    setWidth(element.clientWidth)
    return () => observer.disconnect()
  }, [])

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement
    const isInView = cursor >= element.scrollLeft && cursor <= element.scrollLeft + width
    if (isLive) element.scrollLeft = element.scrollWidth
    else if (!isInView) element.scrollLeft = cursor - width / 2
    setLeft(element.scrollLeft)
  }, [cursor, width, isLive])

  const view: Viewport = {
    width,
    first: Math.max(0, seqAt(0)),
    last: Math.min(history.latest.seq, seqAt(width) + 1),
    xOf: (seq) => (seq === undefined ? offsetOf(Infinity) + TAIL - MARGIN : offsetOf(seq)) - left,
  }
  const scrub = ({ buttons, clientX, currentTarget }: PointerEvent) =>
    buttons === 1 && seek(seqAt(clientX - currentTarget.getBoundingClientRect().left))
  return (
    <div className="timeline">
      <div className="lanes">
        {Object.entries(LANES).map(([name, { top }]) => (
          <span key={name} style={{ top }}>
            {name}
          </span>
        ))}
      </div>
      <div
        className="scroller"
        ref={scroller}
        onScroll={({ currentTarget }) => setLeft(currentTarget.scrollLeft)}
      >
        <div style={{ width: Math.floor(offsetOf(Infinity) + TAIL) }}>
          <svg
            width={width}
            height={HEIGHT}
            role="img"
            aria-label="What ran when, and the size of the context"
            onPointerDown={scrub}
            onPointerMove={scrub}
          >
            <TokenGraph history={history} view={view} budget={budget} />
            <Bars history={history} view={view} />
            {!isLive && (
              <>
                <rect className="future" x={Math.max(0, cursor - left)} width={width} height={HEIGHT} />
                <path className="cursor" d={`M${cursor - left} 0V${HEIGHT}`} />
              </>
            )}
          </svg>
        </div>
      </div>
    </div>
  )
}
