import type { Database } from '../persistence/postgres/database.js'
import { type JobFence, PostgresStore } from '../persistence/postgres/store.js'
import type { Claim, Commit, NewSession } from '../persistence/store.js'
import type { Bus } from './bus.js'
import type { WorkspaceGuard } from './workspace-guard.js'

/** A job that this node holds. It covers its session, and that session's subagents. */
export interface Holding {
  id: string
  fence: JobFence
  workspace?: WorkspaceGuard
  /** Of the session itself, once it is claimed. */
  epoch?: number
}

/** The store as a cluster's harness sees it: a job decides who owns a session, and other nodes hear of changes. */
export class WorkerStore extends PostgresStore {
  readonly #holdings = new Map<string, Holding>()

  constructor(
    db: Database,
    private readonly bus: Bus,
  ) {
    super(db)
  }

  /** Gives a function that ends it. */
  hold(holding: Holding): () => void {
    this.#holdings.set(holding.id, holding)
    return () => {
      for (const [covered, other] of this.#holdings) if (other === holding) this.#holdings.delete(covered)
    }
  }

  override async claim(session: NewSession): Promise<Claim> {
    const { id, parent } = session
    const holding = this.#holdings.get(parent ?? id)
    if (!holding) return super.claim(session)
    if (id === holding.id) {
      const claim = await this.claimExisting(session, holding.fence)
      holding.epoch = claim.epoch
      return claim
    }
    await this.create(session)
    this.#holdings.set(id, holding)
    return this.claimExisting(session, holding.fence).catch(async (error) => {
      // The job is lost. Its next holder will run the subagent, so the parent must not store this as its result.
      if (error.code === 'session_busy' && holding.epoch) await this.release(holding.id, holding.epoch)
      throw error
    })
  }

  override async commit(parts: readonly Commit[]): Promise<(Error | undefined)[]> {
    const holdings = parts.filter(endsATool).map(({ id }) => this.#holdings.get(id))
    await Promise.all(holdings.map((holding) => holding?.workspace?.look(holding.epoch)))
    const errors = await super.commit(parts)
    for (const { id, status, records } of parts)
      if (status !== 'running' || records.some(({ key }) => key)) this.bus.signal({ type: 'changed', id })
    return errors
  }

  override async delete(id: string, epoch: number): Promise<void> {
    await super.delete(id, epoch)
    this.bus.signal({ type: 'deleted', id })
  }
}

const endsATool = ({ records }: Commit): boolean =>
  records.some(({ body }) => body.includes('"type":"tool.ended"'))
