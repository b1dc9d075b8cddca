import { type Attributes, type Context, context, ROOT_CONTEXT, type Span, trace } from '@opentelemetry/api'
import type { Trace } from '../../actors/services.js'
import type { Agent } from '../../agent/define-agent.js'
import { textOf } from '../../conversation/messages.js'
import type { CompactionReason, Entry, EntryOf } from '../../conversation/records.js'
import type { Model } from '../../models/model.js'
import type { Journal } from '../../persistence/journal.js'
import { runGuarded } from '../guarded.js'
import { modelAttributes, usageAttributes } from './attributes.js'
import { markFailed, tracedModel, tracer } from './traced-model.js'

const TURN = 'turn'
/** A background summary may run beside an inline compaction. */
const compactionKey = (reason: CompactionReason) => (reason === 'background' ? 'summary' : 'compaction')

/**
 * Turns a loaded session's log entries into spans. Parents are named and never taken from the ambient context,
 * since sessions that share a commit go on in each other's.
 */
export class SessionTrace implements Trace {
  /** By call id, or by one of the keys above. */
  readonly #open = new Map<string, { span: Span; inside: Context }>()
  /** The context in which each waiting message was sent. */
  readonly #senders = new Map<string, Context>()
  /** It outlives the turn's span, as a compaction may follow the turn. */
  #latestTurn = ROOT_CONTEXT

  constructor(
    private readonly agent: Agent,
    private readonly sessionId: string,
    private readonly journal: Journal,
    private readonly withContent: boolean,
  ) {}

  note(entry: Entry): void {
    runGuarded(() => this.#note(entry))
  }

  model(model: Model, compaction?: CompactionReason): Model {
    const parent = (compaction && this.#open.get(compactionKey(compaction))?.inside) ?? this.#turn()
    return tracedModel(model, parent, this.sessionId, this.withContent)
  }

  inCall<Result>(callId: string, run: () => Result): Result {
    return context.with(this.#open.get(callId)?.inside ?? this.#turn(), run)
  }

  close(): void {
    for (const key of [...this.#open.keys()].reverse()) this.#end(key, { 'turnwise.status': 'suspended' })
  }

  #note(entry: Entry): unknown {
    switch (entry.type) {
      case 'message.received':
        return this.#senders.set(entry.id, context.active())
      case 'message.joined':
      case 'message.withdrawn':
        return this.#senders.delete(entry.id)
      case 'turn.started':
        this.#turn(this.#senders.get(entry.id))
        return this.#senders.delete(entry.id)
      case 'turn.resumed':
      case 'approval.answered':
        return this.#turn(context.active())
      case 'turn.ended':
        return this.#end(
          TURN,
          { 'turnwise.status': entry.status, ...usageAttributes(entry.usage) },
          entry.error,
        )
      case 'tool.started':
        return this.#startTool(entry.callId)
      case 'tool.suspended':
        return this.#end(entry.callId, { 'turnwise.status': 'suspended' })
      case 'tool.ended':
        return this.#endTool(entry)
      case 'compaction.started':
        return this.#start(compactionKey(entry.reason), `compact ${entry.reason}`, {
          'turnwise.compaction.reason': entry.reason,
        })
      case 'summary.ready':
        return this.#end(compactionKey('background'), {})
      case 'compaction.ended':
        return this.#endCompaction(entry)
    }
  }

  /** The context of the running turn. One that a restart cut in two gets a span for each part. */
  #turn(parent = ROOT_CONTEXT): Context {
    const { progress, turnId } = this.journal.state
    if (this.#open.has(TURN) || !progress.turn) return this.#latestTurn
    const { name, model } = this.agent
    const attributes = {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': name,
      'gen_ai.provider.name': modelAttributes(model)['gen_ai.provider.name'],
      'turnwise.turn.id': turnId,
    }
    this.#latestTurn = this.#start(TURN, `invoke_agent ${name}`, attributes, parent)
    return this.#latestTurn
  }

  /** A call that is refused before it starts gets a span too, so that its error shows. */
  #startTool(callId: string): void {
    const { step, messages } = this.journal.state.conversation
    const reply = step?.reply ?? messages.findLast((message) => message.role === 'assistant')
    const call = reply?.toolCalls?.find((planned) => planned.callId === callId)
    if (!call || this.#open.has(callId)) return
    this.#start(callId, `execute_tool ${call.name}`, {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': call.name,
      'gen_ai.tool.type': 'function',
      'gen_ai.tool.call.id': callId,
      'gen_ai.tool.call.arguments': this.withContent ? call.arguments : undefined,
    })
  }

  #endTool({ callId, content, isError }: EntryOf<'tool.ended'>): void {
    const text = this.withContent ? textOf(content) : undefined
    this.#startTool(callId)
    if (isError) this.#end(callId, {}, { code: 'tool_error', message: text })
    else this.#end(callId, { 'gen_ai.tool.call.result': text })
  }

  #endCompaction({ reason, tokensBefore, tokensAfter, stale, error }: EntryOf<'compaction.ended'>): void {
    const attributes = {
      'turnwise.compaction.tokens_before': tokensBefore,
      'turnwise.compaction.tokens_after': tokensAfter,
      'turnwise.compaction.stale': stale,
    }
    const key = compactionKey(reason)
    // A background summary's own span ended when it was ready.
    if (!this.#open.has(key)) this.#open.get(TURN)?.span.addEvent('turnwise.summary', attributes)
    this.#end(
      key,
      attributes,
      error === undefined ? undefined : { code: 'compaction_failed', message: error },
    )
  }

  #start(key: string, name: string, own: Attributes, parent = this.#turn()): Context {
    this.#end(key, { 'turnwise.status': 'suspended' })
    const span = tracer().startSpan(
      name,
      { attributes: { ...own, 'gen_ai.conversation.id': this.sessionId } },
      parent,
    )
    const inside = trace.setSpan(parent, span)
    this.#open.set(key, { span, inside })
    return inside
  }

  #end(key: string, attributes: Attributes, error?: { code: string; message?: string }): void {
    const span = this.#open.get(key)?.span
    if (!span) return
    this.#open.delete(key)
    if (error) markFailed(span, error.code, this.withContent ? error.message : undefined)
    span.setAttributes(attributes).end()
  }
}
