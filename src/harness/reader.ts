import * as z from 'zod'
import { checkOptions } from '../agent/check-options.js'
import type { Agent } from '../agent/define-agent.js'
import { budgetOf } from '../compaction/budget.js'
import type { SessionEvent, StoredEvent } from '../conversation/events.js'
import type { LogState } from '../conversation/log-state.js'
import type { Message, Meta } from '../conversation/messages.js'
import { collectTranscript, type TranscriptPage } from '../conversation/transcript.js'
import { viewOf } from '../conversation/view.js'
import { loadState } from '../persistence/checkpoint.js'
import { readBatches, readRecords } from '../persistence/codec.js'
import type { SessionInfo, Store } from '../persistence/store.js'
import { sessionNotFound } from '../persistence/store-errors.js'
import type { EventHub } from './event-hub.js'
import { followEvents } from './follow.js'
import { latestResult } from './results.js'
import type { SessionReader, SessionState } from './types.js'

/** What it takes to read sessions. */
export interface ReadHost {
  agent: Agent
  store: Store
  hub: EventHub
  /** Throws once the host is closed. */
  checkOpen(): void
  /** The committed state of a session that is loaded here, which saves folding it again. */
  storedState?(id: string): LogState | undefined
}

const seq = z.int().nonnegative().optional()
const page = z.strictObject({ after: seq, limit: z.int().positive().default(Number.MAX_SAFE_INTEGER) })

/** Reads one session from the store. */
export class StoreReader implements SessionReader {
  readonly #host: ReadHost

  constructor(
    host: ReadHost,
    readonly id: string,
    readonly meta: Meta,
  ) {
    this.#host = host
  }

  async info(): Promise<SessionInfo> {
    this.#host.checkOpen()
    const info = await this.#host.store.info(this.id)
    if (!info) throw sessionNotFound(this.id)
    return info
  }

  async transcript(): Promise<Message[]> {
    return (await this.transcriptPage()).messages
  }

  async transcriptPage(options: { after?: number; limit?: number } = {}): Promise<TranscriptPage> {
    const { after, limit } = this.#checked('transcriptPage', page, options)
    const { store, agent } = this.#host
    return collectTranscript(readBatches(store, this.id, after), limit, agent.settings.records ?? {})
  }

  async context(options: { at?: number } = {}): Promise<Message[]> {
    const { at } = this.#checked('context', z.strictObject({ at: seq }), options)
    return structuredClone((await this.#stateAt(at)).conversation.messages) as Message[]
  }

  async state(): Promise<SessionState> {
    const { agent, hub } = this.#host
    const info = await this.info()
    const state = await this.#stateAt()
    const { turnModel, chosenModel, learnedWindow } = state.conversation
    const model = (state.progress.turn ? turnModel : chosenModel) ?? agent.model.ref
    const view = viewOf(state, hub.draftOf(this.id))
    const budget = budgetOf(agent.settings.compaction, model, learnedWindow)
    return { info, view, model, budget, result: await latestResult(agent, state) }
  }

  async records(options: { after?: number; limit?: number } = {}): Promise<StoredEvent[]> {
    const { after = 0, limit } = this.#checked('records', page, options)
    return (await readRecords(this.#host.store, this.id, after, limit)).map((record) => ({
      ...record,
      sessionId: this.id,
    }))
  }

  events(options: { after?: number; signal?: AbortSignal } = {}): AsyncIterable<SessionEvent> {
    const checked = this.#checked(
      'events',
      z.strictObject({ after: seq, signal: z.instanceof(AbortSignal).optional() }),
      options,
    )
    return this.follow(checked)
  }

  protected follow(options: { after?: number; signal?: AbortSignal }): AsyncIterable<SessionEvent> {
    return followEvents(this.#host, this.id, options)
  }

  #checked<Schema extends z.ZodType>(caller: string, schema: Schema, options: unknown): z.output<Schema> {
    this.#host.checkOpen()
    return checkOptions(caller, schema, options, 'invalid_input')
  }

  async #stateAt(until?: number): Promise<LogState> {
    const { store, agent, storedState } = this.#host
    const loaded = until === undefined ? storedState?.(this.id) : undefined
    return loaded ?? (await loadState(store, this.id, agent.settings.records ?? {}, until)).state
  }
}
