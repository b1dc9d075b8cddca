import { type LogRecord, wasApplied } from '../../src/conversation/records.js'
import { number } from '../wording.js'

export type SpanKind = 'turn' | 'model' | 'tool' | 'wait' | 'summary' | 'ready' | 'compaction'

/** Something that took time, between two records. */
export interface Span {
  kind: SpanKind
  label: string
  from: number
  to?: number
  /** Spans of one kind that overlap get different rows. */
  row: number
  failed?: boolean
}

/** Pairs the records that start and end things. */
export class Spans {
  readonly all: Span[] = []
  readonly #open = new Map<string, Span>()
  #turns = 0

  add(record: LogRecord): void {
    const { seq } = record
    switch (record.type) {
      case 'turn.started':
        this.#start('turn', seq, 'turn', `Turn ${++this.#turns}`)
        break
      case 'turn.ended':
        for (const key of this.#open.keys()) if (key !== 'summary') this.#end(key, seq)
        break
      case 'model.started':
        this.#end('wait', seq)
        this.#start('model', seq, 'model', `Model call with ${number(record.tokens)} tokens`)
        break
      case 'reply.ended':
        this.#end('model', seq)
        break
      case 'reply.discarded':
        this.#end('model', seq, true)
        if (record.next === 'retry') this.#start('wait', seq, 'wait', 'retry')
        break
      case 'retry.granted':
      case 'compaction.delayed':
        this.#start('wait', seq, 'wait', 'retry')
        break
      case 'compaction.retried':
        this.#end('wait', seq)
        break
      case 'tool.started':
        this.#start(`tool ${record.callId}`, seq, 'tool', record.name)
        break
      case 'tool.ended':
      case 'tool.suspended':
        this.#end(`tool ${record.callId}`, seq, 'isError' in record)
        break
      case 'approval.requested':
        this.#start(`approval ${record.callId}`, seq, 'wait', 'approval')
        break
      case 'approval.answered':
        this.#end(`approval ${record.callId}`, seq, !record.approved)
        break
      case 'summary.awaited':
        this.#start('wait for summary', seq, 'wait', 'summary')
        break
      case 'compaction.started':
        if (record.reason === 'background') this.#start('summary', seq, 'summary', 'summary')
        else this.#start('compaction', seq, 'compaction', 'compaction')
        break
      case 'summary.ready':
        this.#end('wait for summary', seq)
        this.#start('summary', seq, 'ready', 'ready')
        break
      case 'compaction.ended':
        this.#end('wait for summary', seq)
        this.#end(record.reason === 'background' ? 'summary' : 'compaction', seq, !wasApplied(record))
        break
      case 'session.forked':
        this.#end('summary', seq, true)
    }
  }

  #start(key: string, from: number, kind: SpanKind, label: string): void {
    this.#end(key, from)
    const taken = [...this.#open.values()].filter((span) => span.kind === kind).map(({ row }) => row)
    let row = 0
    while (taken.includes(row)) row++
    const span = { kind, label, from, row }
    this.#open.set(key, span)
    this.all.push(span)
  }

  #end(key: string, to: number, failed = false): void {
    const span = this.#open.get(key)
    if (span) Object.assign(span, { to, failed })
    this.#open.delete(key)
  }
}
