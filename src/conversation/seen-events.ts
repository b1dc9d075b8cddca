import { endsDraft, type SessionEvent } from './events.js'

/** How far one reader has come, so that it gets no record and no text twice. */
export class SeenEvents {
  #draftLength = 0

  constructor(public seq: number) {}

  /** The event as this reader should get it, unless it has it already. */
  take(event: SessionEvent): SessionEvent | undefined {
    if (event.type === 'text.delta') {
      const offset = Math.max(event.offset, this.#draftLength)
      const text = event.text.slice(offset - event.offset)
      this.#draftLength = offset + text.length
      return offset === event.offset ? event : text ? { ...event, text, offset } : undefined
    }
    if (event.seq === undefined) return event
    if (event.seq <= this.seq) return undefined
    this.seq = event.seq
    if (endsDraft(event)) this.#draftLength = 0
    return event
  }
}
