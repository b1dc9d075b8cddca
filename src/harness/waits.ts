/** Promises that wait for something to become true of a session. */
export class Waits {
  readonly #pending = new Set<{ check(): void; reject(error: Error): void }>()
  #failure?: Error

  /** Resolves to the first value of `read` that is not `undefined`. It is read now, and at each `recheck`. */
  until<Value>(read: () => Value | undefined): Promise<Value> {
    return new Promise((resolve, reject) => {
      const check = () => {
        const value = read()
        if (value === undefined) return
        this.#pending.delete(wait)
        resolve(value)
      }
      const wait = { check, reject }
      if (this.#failure) return reject(this.#failure)
      this.#pending.add(wait)
      check()
    })
  }

  recheck(): void {
    for (const { check } of this.#pending) check()
  }

  /** Rejects all that wait, and all that would. */
  fail(error: Error): void {
    this.#failure = error
    for (const { reject } of this.#pending) reject(error)
    this.#pending.clear()
  }
}
