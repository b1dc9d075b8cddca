import { Observable } from 'rxjs'
import { endsDraft, type SessionEvent } from '../conversation/events.js'
import { guardSubscribers } from './guarded.js'

export interface Listener {
  next(event: SessionEvent): void
  complete?(): void
}

const ALL = Symbol('every session')

/** Carries live events to their watchers, and keeps each session's reply so far for those who join late. */
export class EventHub {
  readonly #listeners = new Map<string | typeof ALL, Set<Listener>>()
  readonly #drafts = new Map<string, string>()
  #closed = false

  /** With no id, it hears every session. Gives a function that ends it. */
  listen(sessionId: string | undefined, listener: Listener): () => void {
    if (this.#closed) listener.complete?.()
    const key = sessionId ?? ALL
    const listeners = this.#listeners.get(key) ?? new Set()
    this.#listeners.set(key, listeners.add(listener))
    return () => {
      listeners.delete(listener)
      if (this.#listeners.get(key)?.size === 0) this.#listeners.delete(key)
    }
  }

  observe(sessionId?: string): Observable<SessionEvent> {
    const events = new Observable<SessionEvent>((subscriber) =>
      this.listen(sessionId, {
        next: (event) => subscriber.next(event),
        complete: () => subscriber.complete(),
      }),
    )
    return guardSubscribers(events)
  }

  draftOf(sessionId: string): string {
    return this.#drafts.get(sessionId) ?? ''
  }

  publish(event: SessionEvent): void {
    const { sessionId } = event
    if (event.type === 'text.delta')
      this.#drafts.set(sessionId, this.draftOf(sessionId).slice(0, event.offset) + event.text)
    else if (endsDraft(event)) this.#drafts.delete(sessionId)
    for (const listener of this.#listeners.get(sessionId) ?? []) listener.next(event)
    for (const listener of this.#listeners.get(ALL) ?? []) listener.next(event)
  }

  /** Those who watched a deleted session must not hear a new one that takes its id. */
  forget(sessionId: string): void {
    for (const listener of [...(this.#listeners.get(sessionId) ?? [])]) listener.complete?.()
    this.#listeners.delete(sessionId)
    this.#drafts.delete(sessionId)
  }

  close(): void {
    this.#closed = true
    for (const listener of [...this.#listeners.values()].flatMap((listeners) => [...listeners]))
      listener.complete?.()
    this.#listeners.clear()
  }
}
