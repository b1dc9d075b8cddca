import { setTimeout as sleep } from 'node:timers/promises'
import { type ModelFailure, messageOf } from '../conversation/errors.js'
import { attemptWith } from './failed-attempt.js'
import type { Effect } from './services.js'

/** The deadline is a time of day, so a restart neither repeats the wait nor cuts it short. */
export const waitUntil: Effect<'waitUntil'> = async (_services, signal, { deadline }) => {
  // A timer may fire a millisecond early.
  await sleep(Math.max(0, deadline - Date.now()) + 1, undefined, { signal })
  return undefined
}

/** Shows the app a failure that turnwise cannot mend. */
export const askErrorHook: Effect<'askErrorHook'> = async ({ agent, journal }, signal, { attempt }) => {
  await journal.committed(signal)
  const { conversation, progress } = journal.state
  const cause = conversation.failure as ModelFailure
  const compactionFailed = progress.turn?.call.overflowed && conversation.compactionError
  const failure = compactionFailed
    ? withNote(cause, `Compaction did not help: ${conversation.compactionError}`)
    : cause
  const verdict = (retry: boolean, failure: ModelFailure) => ({ retry, ...attemptWith(failure) })
  try {
    const error = { code: failure.code, message: failure.message }
    return verdict((await agent.settings.onModelError?.({ error, attempt })) === 'retry', failure)
  } catch (error) {
    return verdict(false, withNote(failure, `onModelError threw: ${messageOf(error)}`))
  }
}

const withNote = (failure: ModelFailure, note: string): ModelFailure => ({
  ...failure,
  message: `${failure.message} ${note}`,
})
