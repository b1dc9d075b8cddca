import type { Observable } from 'rxjs'
import { foldAppRecord } from '../conversation/app-records.js'
import { messageOf, TurnwiseError } from '../conversation/errors.js'
import type { SessionEvent } from '../conversation/events.js'
import type { Content, Meta } from '../conversation/messages.js'
import type { AppRecord, CompactionReport, Entry, TurnResult } from '../conversation/records.js'
import { isUnanswered } from '../conversation/standing.js'
import type { ModelSpec } from '../models/spec.js'
import { answerKey } from '../persistence/codec.js'
import type { Host } from './host.js'
import {
  checkAnswer,
  checkAppRecord,
  checkId,
  checkMessage,
  LIMITS,
  newMessageId,
  queueFull,
  unknownApproval,
} from './inputs.js'
import type { LoadedSession } from './loaded-session.js'
import { nextResult } from './next-result.js'
import { StoreReader } from './reader.js'
import { latestResult, resultOfEnding } from './results.js'
import type { TurnActor } from './session-actor.js'
import { watchView } from './session-view.js'
import type { Tenure } from './tenure.js'
import type { SendOptions, Session, Submission } from './types.js'

/** Turns each call of the app into an event for the machine, and waits for what comes of it. */
export class LocalSession extends StoreReader implements Session {
  readonly events$: Observable<SessionEvent>
  readonly #host: Host
  readonly #tenure: Tenure
  #view?: Session['view']

  constructor(host: Host, tenure: Tenure, meta: Meta) {
    super(host, tenure.id, meta)
    this.#host = host
    this.#tenure = tenure
    this.events$ = host.hub.observe(tenure.id)
  }

  get actor(): TurnActor {
    return this.#tenure.actor as TurnActor
  }

  get view(): Session['view'] {
    this.#view ??= watchView(this.#host, this.#tenure, this)
    return this.#view
  }

  async send(input: Content, options?: SendOptions): Promise<TurnResult> {
    return (await this.submit(input, options)).result
  }

  async submit(input: Content, options?: SendOptions): Promise<Submission> {
    const { content, mode, id: given } = checkMessage(input, options)
    const id = given ?? newMessageId()
    const { loaded, result } = await this.#tenure.use(async (loaded) => {
      const { actor, journal } = acceptingInput(loaded)
      if (isUnanswered(journal.state.progress, id))
        return { loaded, result: nextResult(this.#host, loaded, id) }
      const ending = given === undefined ? undefined : await loaded.findEnding(id)
      if (ending) return { loaded, result: resultOfEnding(this.#host.agent, ending) }
      if (journal.state.progress.queue.length >= LIMITS.queuedMessages) throw queueFull()
      this.#tenure.checkUsable()
      actor.send({ type: 'message', id, content, mode })
      return { loaded, result: nextResult(this.#host, loaded, id) }
    })
    await loaded.journal.acknowledged().catch((error) => {
      // With no id, the app cannot send it again without the risk that it runs twice.
      if (given === undefined && !loaded.isStopped) loaded.actor.send({ type: 'cancel', id })
      throw error
    })
    return { id, result }
  }

  async settled(): Promise<TurnResult | undefined> {
    const { state } = await this.#tenure.use((loaded) => ({
      state: loaded.waits.until(() => (loaded.isSettled ? loaded.journal.stored : undefined)),
    }))
    return latestResult(this.#host.agent, await state)
  }

  async cancel({ id }: { id?: string } = {}): Promise<void> {
    if (id !== undefined) checkId('cancel: id', id)
    const { ended } = await this.#tenure.use((loaded) => {
      const { actor, journal, waits } = loaded
      const running = journal.state.progress.turn?.id
      const turnId = id === undefined || id === running ? running : undefined
      actor.send({ type: 'cancel', id })
      const hasEnded = () => journal.stored.progress.turn?.id !== turnId && loaded.turnState !== 'finishing'
      return {
        ended: journal
          .acknowledged()
          .then(() => waits.until(() => turnId === undefined || hasEnded() || undefined)),
      }
    })
    await ended
  }

  async approve(callId: string): Promise<TurnResult> {
    return (await this.answer(callId, { approved: true })).result
  }

  async deny(callId: string, reason?: string): Promise<TurnResult> {
    return (await this.answer(callId, { approved: false, reason })).result
  }

  async answer(callId: string, answer: { approved: boolean; reason?: string }): Promise<Submission> {
    const { approved, reason } = checkAnswer(callId, answer)
    const { loaded, ...submission } = await this.#tenure.use(async (loaded) => {
      const { actor, journal } = acceptingInput(loaded)
      const id = (await journal.find(answerKey(callId)))?.turnId
      if (id === undefined) throw unknownApproval(callId)
      this.#tenure.checkUsable()
      const ending = isUnanswered(journal.state.progress, id) ? undefined : await loaded.findEnding(id)
      if (ending) return { loaded, id, result: resultOfEnding(this.#host.agent, ending) }
      actor.send({ type: 'answer', callId, approved, reason })
      return { loaded, id, result: nextResult(this.#host, loaded, id) }
    })
    await loaded.journal.acknowledged()
    return submission
  }

  compactNext(): Promise<void> {
    return this.#note(() => ({ type: 'compaction.requested' }))
  }

  async compact(): Promise<CompactionReport> {
    const { report } = await this.#tenure.use(async (loaded) => {
      const { actor, journal, waits } = acceptingInput(loaded)
      await waits.until(() => !!journal.state.progress.turn || loaded.turnState === 'idle' || undefined)
      if (journal.state.progress.turn)
        throw new TurnwiseError(
          'session_busy',
          'A turn is running. Call compactNext(), or wait for settled().',
        )
      loaded.lastReport = undefined
      actor.send({ type: 'compact' })
      return { report: waits.until(() => (loaded.turnState === 'finishing' ? undefined : loaded.lastReport)) }
    })
    return report
  }

  setModel(model: ModelSpec): Promise<void> {
    return this.#note(() => ({ type: 'model.changed', model: this.#tenure.models.choose(model) }))
  }

  async append(given: AppRecord): Promise<void> {
    const record = checkAppRecord(given)
    return this.#note(({ journal: { state } }) => {
      try {
        foldAppRecord(
          state.conversation,
          { record, seq: state.seq + 1 },
          this.#host.agent.settings.records?.fold,
        )
      } catch (cause) {
        throw new TurnwiseError('invalid_record', `The record was not logged: ${messageOf(cause)}`, { cause })
      }
      return { type: record.type, record }
    })
  }

  async #note(toEntry: (loaded: LoadedSession) => Entry): Promise<void> {
    const { journal } = await this.#tenure.use((loaded) => {
      acceptingInput(loaded).actor.send({ type: 'note', entry: toEntry(loaded) })
      return loaded
    })
    await journal.acknowledged()
  }
}

function acceptingInput(loaded: LoadedSession): LoadedSession {
  if (loaded.journal.failure) throw loaded.journal.failure
  return loaded
}
