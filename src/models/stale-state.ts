import type { Message } from '../conversation/messages.js'

/**
 * Provider state that its provider no longer accepts. Anthropic binds thinking to all that came before it,
 * which a compaction changes, and OpenAI binds reasoning to an account. Left in, it would fail every call.
 */
export class StaleState {
  #bare: WeakMap<Message, Message> | undefined

  /** Leaves these messages' state out from now on. Returns false if none of them has any left. */
  drop(messages: readonly Message[]): boolean {
    let dropped = false
    for (const message of messages) {
      if (message.role !== 'assistant' || !message.providerState || this.#bare?.has(message)) continue
      this.#bare ??= new WeakMap()
      this.#bare.set(message, { ...message, providerState: undefined })
      dropped = true
    }
    return dropped
  }

  without(messages: readonly Message[]): readonly Message[] {
    const bare = this.#bare
    return bare ? messages.map((message) => bare.get(message) ?? message) : messages
  }
}
