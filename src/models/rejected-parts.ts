import type { Message } from '../conversation/messages.js'

/** Gives a message without some part of it, or `undefined` if it has no such part. */
export type Remedy = (message: Message) => Message | undefined

/**
 * Parts of a history that one model rejects, and that would fail every later call too.
 * They stay in the log, and other models still get them.
 */
export class RejectedParts {
  #mended: WeakMap<Message, Message> | undefined

  /** Applies `remedy` to these messages from now on. Returns false if it changes none. */
  drop(messages: readonly Message[], remedy: Remedy): boolean {
    let changed = false
    for (const message of messages) {
      const mended = remedy(this.#mended?.get(message) ?? message)
      if (!mended) continue
      this.#mended ??= new WeakMap()
      this.#mended.set(message, mended)
      changed = true
    }
    return changed
  }

  without(messages: readonly Message[]): readonly Message[] {
    const mended = this.#mended
    return mended ? messages.map((message) => mended.get(message) ?? message) : messages
  }
}
