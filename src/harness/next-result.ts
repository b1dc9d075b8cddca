import type { TurnResult } from '../conversation/records.js'
import { isUnanswered } from '../conversation/standing.js'
import type { Host } from './host.js'
import type { LoadedSession } from './loaded-session.js'
import { type Ending, resultOfEnding, waitingResult } from './results.js'

/** The next result of a message that is queued or running: the end of its turn, or that it waits for approvals. */
export const nextResult = (host: Host, loaded: LoadedSession, messageId: string): Promise<TurnResult> =>
  handled(awaitResult(host, loaded, messageId))

/** The app may never look at a submission's result, and its rejection must not end the process. */
export function handled<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(() => {})
  return promise
}

async function awaitResult(
  { hub, agent }: Host,
  loaded: LoadedSession,
  messageId: string,
): Promise<TurnResult> {
  const { journal, waits, claim } = loaded
  let turnId = journal.state.progress.turn?.joined.includes(messageId) ? journal.state.turnId : messageId
  let ending: Ending | undefined
  const stopListening = hub.listen(claim.info.id, {
    next: (event) => {
      if (event.type === 'message.joined' && event.id === messageId) turnId = event.turnId
      if ((event.type === 'turn.ended' || event.type === 'message.withdrawn') && event.turnId === turnId)
        ending = event
    },
  })
  try {
    const outcome = await waits.until(() => {
      if (ending) return loaded.turnState === 'finishing' ? undefined : ending
      const { stored, state } = journal
      return stored === state && isUnanswered(state.progress, messageId) ? waitingResult(state) : undefined
    })
    return 'type' in outcome ? await resultOfEnding(agent, outcome) : outcome
  } finally {
    stopListening()
  }
}
