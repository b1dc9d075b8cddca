import { HttpError } from '../client/protocol.js'
import { clipMiddle } from '../conversation/clip.js'
import { codeOf, type ErrorCode, messageOf } from '../conversation/errors.js'
import type { Settings } from './options.js'

/** The library's errors that are the caller's doing. Their messages name only what the caller sent. */
const STATUS: Partial<Record<ErrorCode, number>> = {
  invalid_input: 400,
  unknown_approval: 404,
  session_not_found: 404,
  session_exists: 409,
  session_busy: 409,
  session_lost: 409,
  queue_full: 429,
}

/** A body can have a fault in each of its values. */
const clipped = (error: unknown) => clipMiddle(messageOf(error), 2000, 'Mend the others first.')

export const STORE_FAILED = 'The server cannot write to its store. Try again later.'

/** What a caller is told of an error. The server's own faults may name paths and keys, so they go to `onError` alone. */
export function toHttpError(error: unknown, { onError }: Settings): HttpError {
  if (error instanceof HttpError) return error
  const code = codeOf(error)
  if (code && STATUS[code]) return new HttpError(STATUS[code], code, clipped(error))
  if (code === 'closed') return new HttpError(503, code, 'The server is shutting down. Try again shortly.')
  onError(error)
  if (code === 'store_failed') return new HttpError(503, code, STORE_FAILED)
  return new HttpError(500, 'internal', 'The server failed. Its log has the cause.')
}

export function json(body: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(JSON.stringify(body), {
    status,
    headers: {
      'content-type': 'application/json',
      'cache-control': 'no-store',
      'x-content-type-options': 'nosniff',
      ...headers,
    },
  })
}

export const refusal = ({ status, code, message }: HttpError): Response =>
  json({ error: { code, message } }, status, status === 401 ? { 'www-authenticate': 'Bearer' } : {})
