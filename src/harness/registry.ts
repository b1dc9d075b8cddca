import type { TurnwiseError } from '../conversation/errors.js'
import type { Meta } from '../conversation/messages.js'
import type { Host } from './host.js'
import { LocalSession } from './session.js'
import { Tenure } from './tenure.js'

interface Entry {
  tenure: Tenure
  session: Promise<LocalSession>
}

/** Gives one `Session` for each id. An unloaded one is held weakly, so it costs nothing once the app lets go of it. */
export class Registry {
  readonly #tenures = new Map<string, WeakRef<Tenure>>()
  /** A loaded session holds its tenure, and so do its `Session` and its actor. */
  readonly #entries = new WeakMap<object, Entry>()
  readonly #collected = new FinalizationRegistry<string>((id) => {
    if (!this.#tenures.get(id)?.deref()) this.#tenures.delete(id)
  })

  constructor(private readonly host: Host) {}

  async open(id: string, meta: Meta): Promise<LocalSession> {
    const known = this.#find(id)
    if (known?.tenure.ended) await this.end(id, known.tenure.ended)
    const { tenure, session } = this.#find(id) ?? this.#add(id, meta)
    const opened = await session
    // A snapshot from the commit of a result restores in `finishing`, which is over at once.
    await tenure.use(({ actor, waits }) =>
      waits.until(() => !actor.getSnapshot().matches({ turn: 'finishing' }) || undefined),
    )
    return opened
  }

  async end(id: string, error: TurnwiseError, graceMs?: number): Promise<void> {
    const tenure = this.#tenures.get(id)?.deref()
    await tenure?.end(error, graceMs)
    if (this.#tenures.get(id)?.deref() === tenure) this.#tenures.delete(id)
  }

  async endAll(error: TurnwiseError, graceMs: number): Promise<void> {
    await Promise.all([...this.#tenures.keys()].map((id) => this.end(id, error, graceMs)))
  }

  #find(id: string): Entry | undefined {
    const tenure = this.#tenures.get(id)?.deref()
    return tenure && this.#entries.get(tenure)
  }

  #add(id: string, meta: Meta): Entry {
    const tenure = new Tenure(this.host, id, meta)
    const session = tenure.use(({ claim, actor }) => {
      this.#entries.set(actor, entry)
      return new LocalSession(this.host, tenure, claim.info.meta)
    })
    const entry: Entry = { tenure, session }
    this.#entries.set(tenure, entry)
    this.#tenures.set(id, new WeakRef(tenure))
    this.#collected.register(tenure, id)
    session.catch((error) => this.end(id, error))
    return entry
  }
}
