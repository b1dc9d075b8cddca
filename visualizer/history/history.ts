import type { Content } from '../../src/conversation/messages.js'
import type { Approval, LogRecord } from '../../src/conversation/records.js'
import { BEGINNING, type Moment, nextMoment } from './moments.js'
import { type Row, rowOf } from './rows.js'
import { Spans } from './spans.js'

/** How many items at the start of a sorted list are at or below a value. */
export function countUpTo<Item>(
  items: readonly Item[],
  value: number,
  keyOf: (item: Item) => number,
): number {
  let [low, high] = [0, items.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (keyOf(items[middle] as Item) <= value) low = middle + 1
    else high = middle
  }
  return low
}

export const linkKey = (from: string | undefined, to: string): string => `${from} ${to}`

export const linksAlong = (states: string[]): string[] =>
  states.slice(1).map((to, index) => linkKey(states[index], to))

/** All that the page derives from a log. It only grows, and each record costs the same. */
export class History {
  /** By `seq`. */
  readonly moments: Moment[] = [BEGINNING]
  readonly rows: Row[] = []
  readonly spans = new Spans()
  /** The `seq` at which each link of the chart was first taken. */
  readonly firstTaken = new Map<string, number>()
  readonly toolNames = new Map<string, string>()
  readonly approvals = new Map<string, Approval>()
  readonly received = new Map<string, Content>()

  get latest(): Moment {
    return this.at(Infinity)
  }

  at(seq: number): Moment {
    return this.moments[Math.min(seq, this.moments.length - 1)] ?? BEGINNING
  }

  add(record: LogRecord): void {
    const before = this.latest
    const moment = nextMoment(before, record)
    this.moments.push(moment)
    this.spans.add(record)
    const row = rowOf(record)
    if (row) this.rows.push(row)
    if (moment.trail !== before.trail) this.#noteTaken(moment.trail, record.seq)
    if (moment.summary !== before.summary) this.#noteTaken([before.summary, moment.summary], record.seq)
    if (record.type === 'tool.started') this.toolNames.set(record.callId, record.name)
    if (record.type === 'approval.requested') this.approvals.set(record.callId, record)
    if (record.type === 'message.received') this.received.set(record.id, record.content)
  }

  openApprovals({ progress }: Moment): Approval[] {
    const ids = progress.turn?.calls.flatMap(({ awaiting }) => awaiting) ?? []
    return ids.flatMap((callId) => this.approvals.get(callId) ?? [])
  }

  #noteTaken(states: string[], seq: number): void {
    for (const key of linksAlong(states)) if (!this.firstTaken.has(key)) this.firstTaken.set(key, seq)
  }
}
