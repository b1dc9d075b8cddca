/** Holds each part of a session at the point where a path says what happens next. */
export class Cues {
  readonly #waiting = new Map<string, (value: unknown) => void>()
  #isFree = false

  /** Waits for the path's word. Once the path has ended, `ordinary` is the word. */
  wait<Value>(name: string, ordinary: Value, signal?: AbortSignal): Promise<Value> {
    if (this.#isFree) return Promise.resolve(ordinary)
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const give = (value: unknown) => resolve((value ?? ordinary) as Value)
      this.#waiting.set(name, give)
      signal?.addEventListener('abort', () => {
        if (this.#waiting.get(name) === give) this.#waiting.delete(name)
        reject(signal.reason)
      })
    })
  }

  isWaiting(name: string): boolean {
    return this.#waiting.has(name)
  }

  give(name: string, value?: unknown): void {
    const give = this.#waiting.get(name)
    if (!give) throw new Error(`Nothing waits for "${name}".`)
    this.#waiting.delete(name)
    give(value)
  }

  clear(): void {
    this.#waiting.clear()
  }

  /** Lets all that waits, and all that would, go on in the ordinary way. */
  free(): void {
    this.#isFree = true
    for (const name of [...this.#waiting.keys()]) this.give(name)
  }
}
