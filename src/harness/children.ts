import type { DelegationOutcome } from '../actors/call-runner.js'
import { type Delegation, tighterLimits } from '../agent/subagents.js'
import type { TurnwiseError } from '../conversation/errors.js'
import { closedError } from '../conversation/errors.js'
import type { Meta } from '../conversation/messages.js'
import type { CallResult, LogRecord, TurnResult } from '../conversation/records.js'
import { totalTokens } from '../conversation/usage.js'
import type { ToolOutcome, TurnSettings } from '../machines/types.js'
import type { Journal } from '../persistence/journal.js'
import type { Host, Parent } from './host.js'
import { LocalSession } from './session.js'
import { Tenure } from './tenure.js'

/** The id of the one message that a child session gets. Sending it again joins its turn. */
const TASK = 'task'

const childId = (callId: string): string => `subagent_${callId}`

/** The child sessions of one loaded session. Each is loaded only while its call runs. */
export class Children {
  readonly #running = new Map<string, Tenure>()
  #cleanUp: Promise<unknown> = Promise.resolve()
  #stoppedBy?: TurnwiseError

  constructor(
    private readonly host: Host,
    private readonly parent: Parent & { meta: Meta; journal: Journal },
  ) {}

  /** Takes a child to its next result. Gives the call's result, or the entries that put the call back in line. */
  async run({ name, prompt }: Delegation, callId: string, signal: AbortSignal): Promise<DelegationOutcome> {
    const { journal } = this.parent
    const answered = journal.state.conversation.step?.approvals.filter(({ via }) => via === callId) ?? []
    const suspended = { type: 'tool.suspended', callId } as const
    try {
      return await this.#withChild(name, callId, async (child) => {
        signal.addEventListener('abort', () => child.cancel().catch(() => {}))
        for (const { callId, answer } of answered) if (answer) await child.answer(callId, answer)
        signal.throwIfAborted()
        const result = await child.send(prompt, { id: TASK })
        if (result.status !== 'waiting')
          return { ...report(name, result), usage: result.usage, steps: this.#stepsOf(callId) }
        const requests = (result.approvals ?? []).map(
          (approval): ToolOutcome => ({ type: 'approval.requested', ...approval, via: callId }),
        )
        return [...requests, { ...suspended, spent: result.usage }]
      })
    } catch (error) {
      if (error === this.#stoppedBy) return [suspended]
      throw error
    }
  }

  /** A call can end while its child is not loaded, as when a turn is cancelled while the child waits for approval. */
  cancelIfAbandoned(record: LogRecord): void {
    if (record.type !== 'tool.ended' || !record.isError || !this.host.agent.subagents.has(record.name)) return
    const cancel = async () => {
      const info = await this.host.store.info(childId(record.callId))
      if (info && info.status !== 'idle' && !this.#running.has(record.callId))
        await this.#withChild(record.name, record.callId, (child) => child.cancel())
    }
    // If this fails the child stays as it is, and nothing ever runs it.
    this.#cleanUp = this.#cleanUp.then(cancel).catch(() => {})
  }

  async stop(error: TurnwiseError, graceMs: number): Promise<void> {
    this.#stoppedBy = error
    await Promise.all([
      ...[...this.#running.values()].map((tenure) => tenure.end(error, graceMs)),
      this.#cleanUp,
    ])
  }

  async #withChild<Result>(
    name: string,
    callId: string,
    work: (child: LocalSession) => Promise<Result>,
  ): Promise<Result> {
    const { id, meta, sandbox, place } = this.parent
    const agent = this.host.agent.subagents.get(name) as Host['agent']
    const checkOpen = () => {
      if (this.#stoppedBy) throw this.#stoppedBy
    }
    const limits = tighterLimits(agent.settings.limits, this.#shareOfLimits())
    const host: Host = { ...this.host, agent, checkOpen, parent: { id, sandbox, place, limits } }
    const tenure = new Tenure(host, childId(callId), meta)
    this.#running.set(callId, tenure)
    try {
      return await work(new LocalSession(host, tenure, meta))
    } finally {
      await tenure.end(closedError())
      this.#running.delete(callId)
    }
  }

  #stepsOf(callId: string): number | undefined {
    return this.host.loaded.get(childId(callId))?.journal.stored.progress.lastSteps
  }

  /** What is left of the parent's limits, shared among the subagents that may run at once. One step is kept for its answer. */
  #shareOfLimits(): TurnSettings['limits'] {
    const { limits, journal } = this.parent
    const { progress, conversation } = journal.state
    const { turn } = progress
    if (!turn) return limits
    const isOpen = (callId: string) =>
      turn.calls.some((call) => call.callId === callId && call.status !== 'ended')
    const open = conversation.step?.reply?.toolCalls?.filter(
      (call) => this.host.agent.subagents.has(call.name) && isOpen(call.callId),
    )
    const share = (limit: number, used: number) => (limit - used) / Math.max(1, open?.length ?? 1)
    return {
      steps: Math.floor(share(limits.steps, turn.steps + 1)),
      tokens: limits.tokens && share(limits.tokens, totalTokens(turn.usage)),
      cost: limits.cost && share(limits.cost, turn.usage.cost ?? 0),
    }
  }
}

function report(name: string, { status, text, error }: TurnResult): Pick<CallResult, 'content' | 'isError'> {
  if (status === 'completed') return { content: text }
  const cause = error ? `failed with ${error.code}: ${error.message}` : 'was cancelled.'
  return { content: `The subagent ${name} ${cause} What it did until then was not undone.`, isError: true }
}
