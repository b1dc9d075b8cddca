/** Why a call to turnwise was rejected. */
export type ErrorCode =
  | 'invalid_option'
  | 'invalid_input'
  | 'invalid_record'
  | 'queue_full'
  | 'closed'
  | 'wrong_agent'
  | 'unknown_approval'
  | 'session_busy'
  | 'session_lost'
  | 'session_exists'
  | 'session_not_found'
  | 'store_too_new'
  | 'store_invalid'
  | 'store_failed'
  | 'workspace_missing'

/** Misuse, or a fault of the store. A turn that fails resolves to a result instead. */
export class TurnwiseError extends Error {
  override readonly name = 'TurnwiseError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

/** The code of a turn that failed because its request does not fit the model's window. */
export const CONTEXT_OVERFLOW_CODE = 'context_overflow'

/** Why a turn failed. */
export interface TurnError {
  code:
    | typeof CONTEXT_OVERFLOW_CODE
    | 'auth'
    | 'quota'
    | 'rate_limit'
    | 'model_error'
    | 'model_unavailable'
    | 'compaction_failed'
    | 'step_limit'
    | 'budget'
    | 'loop_detected'
    | 'crash_loop'
    | 'invalid_output'
    | 'agent_error'
  message: string
}

/** A failed model call: what to tell the user, and what could help. */
export type ModelFailure = TurnError &
  (
    | { kind: 'transient'; retryAfterMs?: number }
    /** The request is too long. `window` and `tokens` are the true sizes, where the server states them. */
    | { kind: 'overflow'; window?: number; tokens?: number; configuredWindow?: number }
    /** The request passes a limit other than the window, such as bytes or tokens a minute. */
    | { kind: 'too_large' }
    /** The output cap is too high. `maxOutputTokens` is lower than the one that was sent. */
    | { kind: 'output_cap'; maxOutputTokens: number }
    | { kind: 'fatal' }
  )

/** Libraries also throw plain objects, and errors of another realm. */
export function messageOf(error: unknown): string {
  if (typeof error !== 'object' || error === null) return String(error ?? '')
  if ('message' in error && typeof error.message === 'string') return error.message
  try {
    return JSON.stringify(error) ?? ''
  } catch {
    return ''
  }
}

export const closedError = (): TurnwiseError =>
  new TurnwiseError('closed', 'The harness is closed. Open the session in a new harness to go on.')

/** The code of one of turnwise's own errors. */
export const codeOf = (error: unknown): ErrorCode | undefined =>
  error instanceof TurnwiseError ? error.code : undefined
