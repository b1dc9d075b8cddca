import type { AnyEventObject } from 'xstate'
import { messageOf } from '../conversation/errors.js'
import type { FailedAttempt, TurnActors, TurnContext, TurnEvent } from './types.js'

/** What a guard or an action gets. XState does not narrow the event of a named one, so these functions do. */
export interface Moment {
  context: TurnContext
  event: AnyEventObject
}

export const sent = <Type extends TurnEvent['type']>({ event }: Moment, _type: Type) =>
  event as Extract<TurnEvent, { type: Type }>

export const outputOf = <Name extends keyof TurnActors>(
  { event }: Moment,
  _actor: Name,
): TurnActors[Name]['output'] => event.output

/** An actor's rejection. One that is not a failed attempt comes from the agent's own code. */
export function failedAttempt({ event: { error } }: Moment): FailedAttempt {
  if (error?.failure) return { now: 0, jitter: 0, ...error, failure: error.failure }
  return { failure: { kind: 'fatal', code: 'agent_error', message: messageOf(error) }, now: 0, jitter: 0 }
}
