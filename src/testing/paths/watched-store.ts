import type { LogRecord } from '../../conversation/records.js'
import type { Commit, Store } from '../../persistence/store.js'
import { sessionLost } from '../../persistence/store-errors.js'

/** A real store, with a note of each commit to one session. It can be cut off, as a killed process is. */
export class WatchedStore {
  readonly commits: Commit[] = []
  /** As stored: a text that is in an earlier record may be left out. */
  readonly records: LogRecord[] = []
  /** The latest record that a power cut would not take. */
  synced = 0

  constructor(
    readonly real: Store,
    readonly id: string,
  ) {}

  /** The store as one process sees it. */
  connect({ snapshot }: { snapshot: boolean }): { store: Store; kill(): void } {
    const { real } = this
    let isDead = false
    const overrides: Partial<Store> = {
      claim: async (session) => {
        const claim = await real.claim(session)
        return snapshot ? claim : { ...claim, snapshot: undefined }
      },
      commit: (parts, options) =>
        isDead ? Promise.resolve(parts.map(({ id }) => sessionLost(id))) : this.#commit(parts, options),
    }
    const store = new Proxy(real, {
      get: (_, name: keyof Store) => {
        const member = overrides[name] ?? real[name]
        return typeof member === 'function' ? member.bind(real) : member
      },
    })
    return { store, kill: () => (isDead = true) }
  }

  /** Makes the session as it was after some commits. */
  async restore(commits: readonly Commit[], agent: string): Promise<void> {
    const { epoch } = await this.real.claim({ id: this.id, agent, meta: {} })
    const records = commits.flatMap((commit) => commit.records)
    const checkpoint = commits.findLast((commit) => commit.checkpoint)?.checkpoint
    const [error] = await this.#commit([{ ...(commits.at(-1) as Commit), epoch, records, checkpoint }], {
      sync: true,
    })
    await this.real.release(this.id, epoch)
    if (error) throw error
  }

  async remove(agent: string): Promise<void> {
    const { epoch } = await this.real.claim({ id: this.id, agent, meta: {} })
    await this.real.delete(this.id, epoch)
  }

  async #commit(parts: readonly Commit[], { sync }: { sync: boolean }): Promise<(Error | undefined)[]> {
    const errors = await this.real.commit(parts, { sync })
    for (const [index, part] of parts.entries()) {
      if (part.id !== this.id || errors[index]) continue
      this.commits.push(part)
      this.records.push(...part.records.map(({ seq, body }) => ({ ...JSON.parse(body), seq })))
      if (sync) this.synced = this.records.length
    }
    return errors
  }
}
