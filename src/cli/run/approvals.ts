import type { Approval } from '../../conversation/records.js'
import { misuse } from '../failure.js'

export interface AnswerFlags {
  approve?: string[]
  denyCall?: string[]
  reason?: string
}

export interface Answer {
  callId: string
  approved: boolean
  reason?: string
}

/** The answers that the flags give, denials first. `all` stands for the waiting calls that no flag names. */
export function answersOf(
  { approve = [], denyCall = [], reason }: AnswerFlags,
  waiting: readonly Approval[],
): Answer[] {
  const both = approve.find((id) => denyCall.includes(id))
  if (both) throw misuse(`Both --approve and --deny-call name ${both}. Keep one of them.`)
  const unnamed = waiting.map(({ callId }) => callId).filter((id) => ![...approve, ...denyCall].includes(id))
  const idsOf = (given: string[]) => given.flatMap((id) => (id === 'all' ? unnamed : [id]))
  return [
    ...idsOf(denyCall).map((callId) => ({ callId, approved: false, reason })),
    ...idsOf(approve).map((callId) => ({ callId, approved: true })),
  ]
}
