import type { SessionEvent } from '../conversation/events.js'
import { STORE_FAILED } from './failures.js'
import { frame } from './sse.js'

const LONGEST_MERGED_TEXT = 4096

/** Writes a session's events as frames. A delta's frame is many times its text, so deltas in a row share one. */
export class EventFrames {
  #held?: Extract<SessionEvent, { type: 'text.delta' }>

  /** The frames that this event completes. */
  add(event: SessionEvent): string {
    if (event.type === 'text.delta') {
      if (this.#held) this.#held.text += event.text
      else this.#held = { ...event }
      return this.#held.text.length > LONGEST_MERGED_TEXT ? this.flush() : ''
    }
    if (event.seq !== undefined) return this.flush() + frame(event, `id: ${event.seq}`)
    return this.flush() + frame(event.type === 'store.failed' ? { ...event, error: STORE_FAILED } : event)
  }

  flush(): string {
    const held = this.#held
    this.#held = undefined
    return held ? frame(held) : ''
  }
}
