import { useVirtualizer } from '@tanstack/react-virtual'
import { type KeyboardEvent, type ReactNode, type UIEvent, useLayoutEffect, useRef } from 'react'

interface Props {
  label: string
  count: number
  /** Keeps the end in view until the reader scrolls away from it, and again whenever this value changes. */
  followEnd?: unknown
  footer?: ReactNode
  children(index: number): ReactNode
}

/** A list of any length that renders only what is in view. */
export function LongList({ label, count, followEnd, footer, children }: Props) {
  const scroller = useRef<HTMLDivElement>(null)
  const following = useRef({ isOn: true, top: 0, since: followEnd })
  const list = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => 40,
    overscan: 6,
  })
  useLayoutEffect(() => {
    const element = scroller.current
    if (!element || followEnd === undefined) return
    if (following.current.since !== followEnd) following.current = { isOn: true, top: 0, since: followEnd }
    if (!following.current.isOn) return
    element.scrollTop = element.scrollHeight
    following.current.top = element.scrollTop
  })

  // In the capture phase, so that it is known before the scroll makes the list render.
  function onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent) {
    const { current } = following
    current.isOn = scrollHeight - scrollTop - clientHeight < 8 || (current.isOn && scrollTop >= current.top)
  }

  // What the reader opens must not be pushed out of view.
  function onToggle() {
    following.current.isOn = false
  }

  // The browser would animate these, and stop short as rows are measured on the way.
  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget || !['Home', 'End'].includes(event.key)) return
    event.preventDefault()
    following.current.isOn = event.key === 'End'
    if (event.key === 'Home') list.scrollToOffset(0)
    else list.scrollToIndex(count - 1, { align: 'end' })
  }

  const visible = list.getVirtualItems()
  return (
    <section
      className="list"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls what has the focus
      tabIndex={0}
      ref={scroller}
      onScrollCapture={onScroll}
      onToggle={onToggle}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: list.getTotalSize(), paddingTop: visible[0]?.start }}>
        {visible.map(({ key, index }) => (
          <div key={key} data-index={index} ref={list.measureElement} className="item">
            {children(index)}
          </div>
        ))}
      </div>
      {footer}
    </section>
  )
}
