import type { Commit, Store } from './store.js'

/** A session's queued records, and what to do once they are written or have failed. */
export interface PendingCommit {
  commit: Commit
  sync: boolean
  settle(error: Error | undefined): void
}

/** Gives every session that writes in one tick a share in one transaction, and so in one fsync. */
export class GroupCommit {
  readonly #due = new Set<() => PendingCommit | undefined>()
  #busy = false

  constructor(readonly store: Store) {}

  /** `take` is called once, when the transaction begins, so it can give all that was queued by then. */
  request(take: () => PendingCommit | undefined): void {
    this.#due.add(take)
    if (this.#busy) return
    this.#busy = true
    setImmediate(this.#flush)
  }

  readonly #flush = async (): Promise<void> => {
    const parts = [...this.#due].flatMap((take) => take() ?? [])
    this.#due.clear()
    if (parts.length > 0) {
      const commits = parts.map(({ commit }) => commit)
      const errors = await this.store
        .commit(commits, { sync: parts.some(({ sync }) => sync) })
        .catch((error: Error) => parts.map(() => error))
      for (const [index, part] of parts.entries()) part.settle(errors[index])
    }
    this.#busy = this.#due.size > 0
    if (this.#busy) setImmediate(this.#flush)
  }
}
