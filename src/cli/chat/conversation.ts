import { estimateMessages } from '../../compaction/estimate.js'
import { messageOf } from '../../conversation/errors.js'
import type { SessionEvent } from '../../conversation/events.js'
import { type TurnResult, wasApplied } from '../../conversation/records.js'
import type { SessionView } from '../../conversation/view.js'
import type { Harness, Session } from '../../harness/types.js'
import type { ModelSpec } from '../../models/spec.js'
import { Narrator } from '../display/narrator.js'
import { approvalText, count, dollars } from '../display/wording.js'
import type { SessionFlags } from '../flags.js'
import { cancelAll } from '../open-session.js'
import type { Screen } from './screen.js'

/** A person's side of one session: what is shown of it, and what a typed line means now. */
export class Conversation {
  session!: Session
  leave: () => unknown = () => {}
  /** How the latest turn that was shown here ended. */
  lastEnding: TurnResult['status'] = 'completed'
  readonly #narrator: Narrator
  #context = { model: '', tokens: 0, window: 0 }
  /** The call whose input is on the screen. Only that one can be answered. */
  #askedCall?: string
  #chosenModel?: ModelSpec
  #stopFollowing?: () => void

  constructor(
    readonly harness: Harness,
    readonly screen: Screen,
    /** The flags that would go on from here, with the model as it is now. */
    public flags: SessionFlags,
  ) {
    this.#narrator = new Narrator(screen)
  }

  get view(): SessionView {
    return this.session.view.getSnapshot().context
  }

  /** `missed` are the events from while the session was being opened. */
  async follow(session: Session, missed: SessionEvent[] = []): Promise<void> {
    this.#stopFollowing?.()
    this.session = session
    for (const event of missed) this.#show(event)
    const subscriptions = [
      session.events$.subscribe((event) => this.#show(event)),
      session.view.subscribe(() => queueMicrotask(() => this.#ask())),
    ]
    this.#stopFollowing = () => subscriptions.map((subscription) => subscription.unsubscribe())
    this.screen.describe = () => this.#describe()
    this.#context.tokens = this.view.progress.lastReply?.tokens ?? estimateMessages(await session.context())
    await this.#measure()
    this.#ask()
  }

  async setModel(model: ModelSpec): Promise<void> {
    await this.session.setModel(model)
    this.#chosenModel = model
    await this.#measure()
  }

  /** A fork ends with the latest turn, and knows nothing of a model that was chosen here. */
  async fork(as: string): Promise<void> {
    await this.follow(await this.harness.fork(this.session.id, { as }))
    if (this.#chosenModel) await this.setModel(this.#chosenModel)
  }

  async #measure(): Promise<void> {
    const { model, budget } = await this.session.state()
    Object.assign(this.#context, { model: model.id, window: budget.window })
    this.screen.draw()
  }

  /** Answers the call that is asked about, or else sends a message, which steers a running turn. */
  async say(text: string): Promise<void> {
    const callId = this.#askedCall
    if (callId === undefined) return void (await this.session.submit(text, { mode: 'steer' }))
    const approved = /^y(es)?$/i.test(text.trim())
    const reason = approved || /^no?$/i.test(text.trim()) ? undefined : text.trim()
    await this.session.answer(callId, { approved, reason })
  }

  cancel(): Promise<void> {
    return cancelAll(this.session)
  }

  complain(error: unknown): void {
    this.screen.line(messageOf(error), 'red')
  }

  #ask(): void {
    const [approval] = this.view.approvals
    if (approval?.callId === this.#askedCall) return
    this.#askedCall = approval?.callId
    if (approval) {
      // What was typed before a call was shown is no answer to it.
      this.screen.setInputAside()
      this.screen.line(approvalText(approval), 'yellow')
    } else {
      this.screen.bringInputBack()
    }
    this.screen.draw()
  }

  #show(event: SessionEvent): void {
    this.#narrator.tell(event)
    if (event.type === 'model.started' || event.type === 'reply.ended')
      this.#context.tokens = event.tokens ?? this.#context.tokens
    if (event.type === 'compaction.ended' && wasApplied(event)) this.#context.tokens = event.tokensAfter
    if (event.type === 'approval.requested') this.screen.activity()
    if (event.type !== 'turn.ended') return
    this.lastEnding = event.status
    if (event.error) this.complain(`${event.error.message} (${event.error.code})`)
    if (event.status === 'cancelled') this.screen.line('Cancelled.', 'yellow')
    // An overflow may have shown the window to be smaller.
    this.#measure().catch(() => {})
  }

  #describe(): { prompt: string; status: string } {
    if (this.#askedCall !== undefined)
      return {
        prompt: 'Allow? ',
        status: 'y allows it · n denies it · other text denies it and tells the agent why',
      }
    const { model, tokens, window } = this.#context
    const { usage, status, progress } = this.view
    const parts = [
      progress.queue.length > 0 && `${progress.queue.length} waiting to join`,
      `context ${count(tokens)} of ${count(window)} (${Math.round((100 * tokens) / (window || 1))}%)`,
      usage.cost === undefined
        ? `${count(usage.inputTokens + usage.outputTokens)} tokens used`
        : dollars(usage.cost),
      status === 'idle' ? model : 'Ctrl-C cancels',
    ]
    return { prompt: '> ', status: parts.filter(Boolean).join(' · ') }
  }
}
