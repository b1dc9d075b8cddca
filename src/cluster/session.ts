import { TurnwiseError } from '../conversation/errors.js'
import type { SessionEvent } from '../conversation/events.js'
import type { Content, Meta } from '../conversation/messages.js'
import { modelKey } from '../conversation/model-ref.js'
import type { AppRecord, CompactionReport, TurnResult } from '../conversation/records.js'
import { isUnanswered } from '../conversation/standing.js'
import {
  checkAnswer,
  checkAppRecord,
  checkId,
  checkMessage,
  newMessageId,
  unknownApproval,
} from '../harness/inputs.js'
import { ModelChoice } from '../harness/model-choice.js'
import { handled } from '../harness/next-result.js'
import { type ReadHost, StoreReader } from '../harness/reader.js'
import { resultOfEnding, waitingResult } from '../harness/results.js'
import type { SendOptions, SessionHandle, Submission } from '../harness/types.js'
import type { ModelSpec } from '../models/spec.js'
import { loadState } from '../persistence/checkpoint.js'
import { answerKey, findEnding, findRecord } from '../persistence/codec.js'
import type { Command } from './commands.js'
import type { Feeds } from './feeds.js'
import type { Inbox } from './inbox.js'
import type { PostOffice } from './post-office.js'

/** What it takes to read and drive sessions that run anywhere. */
export interface RemoteHost extends ReadHost {
  inbox: Inbox
  office: PostOffice
  feeds: Feeds
}

/** Reads a session from the store, and follows it wherever it runs. */
export class ClusterReader extends StoreReader {
  readonly #feeds: Feeds

  constructor(host: RemoteHost, id: string, meta: Meta) {
    super(host, id, meta)
    this.#feeds = host.feeds
  }

  protected override follow(options: { after?: number; signal?: AbortSignal }): AsyncIterable<SessionEvent> {
    return this.#feeds.follow(this.id, options)
  }
}

/** Turns each call into a command for the session's owner, and reads what came of it from the store. */
export class ClusterSession extends ClusterReader implements SessionHandle {
  readonly #host: RemoteHost

  constructor(host: RemoteHost, id: string, meta: Meta) {
    super(host, id, meta)
    this.#host = host
  }

  async send(input: Content, options?: SendOptions): Promise<TurnResult> {
    return (await this.submit(input, options)).result
  }

  async submit(input: Content, options?: SendOptions): Promise<Submission> {
    const { content, mode, id = newMessageId() } = checkMessage(input, options)
    return this.#submit(id, { type: 'message', id, content, mode })
  }

  async settled(): Promise<TurnResult | undefined> {
    this.#host.checkOpen()
    if (!(await this.#host.inbox.isAtRest(this.id))) await this.#call({ type: 'settle' })
    return (await this.state()).result
  }

  async cancel({ id }: { id?: string } = {}): Promise<void> {
    if (id !== undefined) checkId('cancel: id', id)
    await this.#call({ type: 'cancel', id })
  }

  async approve(callId: string): Promise<TurnResult> {
    return (await this.answer(callId, { approved: true })).result
  }

  async deny(callId: string, reason?: string): Promise<TurnResult> {
    return (await this.answer(callId, { approved: false, reason })).result
  }

  async answer(callId: string, answer: { approved: boolean; reason?: string }): Promise<Submission> {
    const checked = checkAnswer(callId, answer)
    this.#host.checkOpen()
    const request = await findRecord(this.#host.store, this.id, answerKey(callId))
    if (!request) throw unknownApproval(callId)
    return this.#submit(request.turnId, { type: 'answer', callId, ...checked })
  }

  async compactNext(): Promise<void> {
    await this.#call({ type: 'note', entry: { type: 'compaction.requested' } })
  }

  async compact(): Promise<CompactionReport> {
    return (await this.#call({ type: 'compact' })) as CompactionReport
  }

  async setModel(spec: ModelSpec): Promise<void> {
    const { agent } = this.#host
    const model = new ModelChoice(agent).choose(spec)
    try {
      new ModelChoice(agent).find(model)
    } catch (cause) {
      const message = `Other nodes could not use ${modelKey(model)}, since no key is ever stored. Add it to the agent's models, or set its provider's key on every node.`
      throw new TurnwiseError('invalid_option', message, { cause })
    }
    await this.#call({ type: 'note', entry: { type: 'model.changed', model } })
  }

  async append(record: AppRecord): Promise<void> {
    await this.#call({ type: 'append', record: checkAppRecord(record) })
  }

  async #call(command: Command): Promise<CompactionReport | undefined> {
    const { office } = this.#host
    const report = await office.done(this.id, await office.post(this.id, command))
    // A command also leaves the inbox when its session is deleted.
    await office.until(this.id, () => this.info())
    return report
  }

  async #submit(messageId: string, command: Command): Promise<Submission> {
    const { office } = this.#host
    const number = await office.post(this.id, command)
    const result = office
      .done(this.id, number)
      .then(() => office.until(this.id, () => this.#resultOf(messageId)))
    return { id: messageId, result: handled(result) }
  }

  async #resultOf(messageId: string): Promise<TurnResult | undefined> {
    const { store, agent } = this.#host
    const ending = await findEnding((key) => findRecord(store, this.id, key), messageId)
    if (ending) return resultOfEnding(agent, ending)
    if ((await this.info()).status !== 'waiting') return undefined
    const { state } = await loadState(store, this.id, agent.settings.records ?? {})
    return isUnanswered(state.progress, messageId) ? waitingResult(state) : undefined
  }
}
