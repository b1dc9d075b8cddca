import { type ModelFailure, messageOf } from '../conversation/errors.js'
import type { FailedAttempt } from '../machines/types.js'
import { ModelError } from '../models/model.js'

export const failureOf = (error: unknown): ModelFailure =>
  error instanceof ModelError
    ? error.failure
    : { kind: 'fatal', code: 'agent_error', message: messageOf(error) }

/** A failure with the time and the chance that its backoff needs. */
export const attemptWith = (failure: ModelFailure): FailedAttempt => ({
  failure,
  now: Date.now(),
  jitter: Math.random(),
})
