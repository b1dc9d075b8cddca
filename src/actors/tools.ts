import { setTimeout as sleep } from 'node:timers/promises'
import type { Effect } from './services.js'

const CANCEL_GRACE_MS = 3000

/** Launches the started calls, and gives the first results that come in. */
export const runTools: Effect<'runTools'> = async ({ journal, calls }, signal, { callIds }) => {
  await journal.committed(signal)
  for (const callId of callIds) calls.launch(callId)
  await calls.until('some', callIds)
  return calls.outcomes(callIds)
}

/** Aborts the started calls, and gives the results of those that end in time. */
export const abortTools: Effect<'abortTools'> = async ({ calls }, signal, { callIds }) => {
  calls.abortAll(new Error('The turn was cancelled.'))
  const timer = new AbortController()
  signal.addEventListener('abort', () => timer.abort())
  await Promise.race([calls.until('every', callIds), sleep(CANCEL_GRACE_MS, undefined, timer)])
  timer.abort()
  return calls.outcomes(callIds)
}

/** As `runTools`, but launches nothing. */
export const drainTools: Effect<'drainTools'> = async ({ calls }, _signal, { callIds }) => {
  await calls.until('some', callIds)
  return calls.outcomes(callIds)
}
