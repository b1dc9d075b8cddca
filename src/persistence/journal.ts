import type { TurnwiseError } from '../conversation/errors.js'
import { applyRecord, type LogState, toRecord } from '../conversation/log-state.js'
import { type Entry, type LogRecord, wasApplied } from '../conversation/records.js'
import { statusOf } from '../conversation/standing.js'
import { encodeCheckpoint, type RecordOptions } from './checkpoint.js'
import { encodeRecord, findRecord, keyOf } from './codec.js'
import type { GroupCommit, PendingCommit } from './group-commit.js'
import { storeFailed } from './store-errors.js'

const FIRST_RETRY_MS = 100
const LONGEST_RETRY_MS = 5000

export interface JournalOptions {
  id: string
  epoch: number
  state: LogState
  checkpointIsOutdated: boolean
  group: GroupCommit
  records: RecordOptions
  /** The machine as it stands after the record `seq`. */
  snapshot(seq: number): string | undefined
  onCommit(records: readonly LogRecord[]): void
  onFailure(error: TurnwiseError): void
}

interface Waiter {
  seq: number
  resolve(): void
  /** Those who cannot wait out a failed write have one. */
  reject?(error: Error): void
}

/** One session's log while it is owned: the records that are queued, and the barrier that waits for them. */
export class Journal {
  /** With every queued record folded in. */
  state: LogState
  /** As of the latest commit. */
  stored: LogState
  /** Why the latest write failed, until one succeeds. */
  failure?: TurnwiseError

  #queued: LogRecord[] = []
  #waiters: Waiter[] = []
  #needsCheckpoint: boolean
  #retry?: NodeJS.Timeout
  #retryMs = FIRST_RETRY_MS

  constructor(private readonly options: JournalOptions) {
    this.state = this.stored = options.state
    this.#needsCheckpoint = options.checkpointIsOutdated
  }

  append(entry: Entry): void {
    const record = toRecord(this.state, entry, Date.now())
    this.state = applyRecord(this.state, record, this.options.records)
    this.#queued.push(record)
    if (!this.failure) this.options.group.request(this.#take)
  }

  /** The commit barrier. It holds through failed writes, and throws if its caller was stopped meanwhile. */
  async committed(signal: AbortSignal): Promise<void> {
    await (this.#queued.length > 0
      ? new Promise<void>((resolve) => this.#waiters.push({ seq: this.state.seq, resolve }))
      : undefined)
    signal.throwIfAborted()
  }

  /** Resolves once all that is queued is stored, and rejects if a write fails first. */
  acknowledged(): Promise<void> {
    if (this.#queued.length === 0) return Promise.resolve()
    return new Promise((resolve, reject) => this.#waiters.push({ seq: this.state.seq, resolve, reject }))
  }

  async find(key: string): Promise<LogRecord | undefined> {
    const queued = this.#queued.findLast((record) => keyOf(record) === key)
    return queued ?? findRecord(this.options.group.store, this.options.id, key)
  }

  /** Makes one last try at what is queued. What it cannot write is lost as in a crash. */
  async close(): Promise<void> {
    clearTimeout(this.#retry)
    this.options.group.request(this.#take)
    try {
      await this.acknowledged()
    } finally {
      clearTimeout(this.#retry)
      this.#queued = []
    }
  }

  readonly #take = (): PendingCommit | undefined => {
    const { id, epoch, snapshot, records: recordOptions } = this.options
    const { state } = this
    const records = [...this.#queued]
    if (records.length === 0) return undefined
    const compacted = records.some((record) => record.type === 'compaction.ended' && wasApplied(record))
    const status = statusOf(state.progress)
    return {
      commit: {
        id,
        epoch,
        status,
        records: records.map(encodeRecord),
        snapshot: snapshot(state.seq),
        checkpoint:
          compacted || this.#needsCheckpoint ? encodeCheckpoint(id, state, recordOptions) : undefined,
      },
      sync: status !== 'running' || records.some(needsSync),
      settle: (error) => (error ? this.#fail(storeFailed(error)) : this.#succeed(records, state)),
    }
  }

  #succeed(records: readonly LogRecord[], state: LogState): void {
    this.stored = state
    this.#queued = this.#queued.slice(records.length)
    if (this.failure) this.options.group.request(this.#take)
    this.failure = undefined
    this.#retryMs = FIRST_RETRY_MS
    this.#needsCheckpoint = false
    const released = this.#waiters.filter(({ seq }) => seq <= state.seq)
    this.#waiters = this.#waiters.filter(({ seq }) => seq > state.seq)
    for (const { resolve } of released) resolve()
    this.options.onCommit(records)
  }

  #fail(error: TurnwiseError): void {
    this.failure = error
    for (const { reject } of this.#waiters) reject?.(error)
    this.#waiters = this.#waiters.filter(({ reject }) => !reject)
    clearTimeout(this.#retry)
    this.#retry = setTimeout(() => this.options.group.request(this.#take), this.#retryMs)
    this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS)
    this.options.onFailure(error)
  }
}

/** These survive a killed process unsynced, and no promise is broken if a power cut takes them. */
function needsSync(record: LogRecord): boolean {
  switch (record.type) {
    case 'tool.started':
      return !record.safe
    case 'tool.ended':
    case 'model.started':
    case 'compaction.started':
      return false
    default:
      return true
  }
}
