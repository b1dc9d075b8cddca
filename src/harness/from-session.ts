import { randomUUID } from 'node:crypto'
import { type AnyActorRef, fromPromise, type PromiseActorLogic } from 'xstate'
import type { Content } from '../conversation/messages.js'
import type { TurnResult } from '../conversation/records.js'
import type { SessionHost } from './types.js'

/** The input of the actor that `fromSession` gives. */
export interface SessionStepInput {
  /** The session's id. */
  session: string
  message: Content
  /** The message's id. By default each entry into the state makes one. */
  id?: string
}

/**
 * Actor logic that sends a message and gives its result, for `invoke` in your own machine.
 * Leaving the state cancels that message. Stopping your machine does not, and a restored one rejoins the turn.
 */
export function fromSession<Output>(
  host: Pick<SessionHost<Output>, 'open'>,
): PromiseActorLogic<TurnResult<Output>, SessionStepInput> {
  const submissions = new WeakMap<object, Promise<unknown>>()
  const logic = fromPromise<TurnResult<Output>, SessionStepInput>(async ({ input, self }) => {
    const submission = host
      .open(input.session)
      .then((session) => session.submit(input.message, { id: input.id }))
    submissions.set(self, submission)
    return (await submission).result
  })

  async function cancel(self: AnyActorRef, { session, id }: SessionStepInput): Promise<void> {
    await submissions.get(self)
    await (await host.open(session)).cancel({ id })
  }

  return {
    ...logic,
    // The input is part of the persisted snapshot, so the id outlives a restart.
    getInitialSnapshot: (scope, input) =>
      logic.getInitialSnapshot(scope, { ...input, id: input?.id ?? randomUUID() }),
    transition(snapshot, event, scope) {
      const isLeft =
        event.type === 'xstate.stop' && snapshot.status === 'active' && !isShuttingDown(scope.self)
      // The state is gone, so there is nobody to tell if the harness is closed as well.
      if (isLeft && snapshot.input) cancel(scope.self, snapshot.input).catch(() => {})
      return logic.transition(snapshot, event, scope)
    },
  }
}

/** XState stops a child in the same way when its state is left and when the whole system is stopped. */
function isShuttingDown({ _parent: parent }: AnyActorRef): boolean {
  if (!parent) return true
  return parent._parent ? isShuttingDown(parent) : parent.getSnapshot().status === 'stopped'
}
