import type { ErrorCode } from '../conversation/errors.js'
import type { TurnResult } from '../conversation/records.js'

/** Why a request was refused: one of the library's codes, or one of HTTP's own. */
export type HttpErrorCode =
  | ErrorCode
  | 'unauthorized'
  | 'forbidden'
  | 'no_route'
  | 'too_large'
  | 'unsupported_type'
  | 'unknown_event'
  | 'internal'
  | 'unreachable'

/** A request that was refused, or that got no answer. `status` is 0 in the second case. */
export class HttpError extends Error {
  override readonly name = 'HttpError'

  constructor(
    readonly status: number,
    readonly code: HttpErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

/** The answer to a message or an approval. With `wait` it has the result, and a `seq` at or after it. */
export interface Receipt {
  id: string
  result?: TurnResult
  seq?: number
}

/** The data of a stream's `ready` event. `createdAt` tells a session from an earlier one with its id. */
export interface StreamReady {
  createdAt: number
}

export const HEARTBEAT_MS = 15_000

/** URLs drop the segments `.` and `..` and cannot hold a lone surrogate, so such an id goes as a JSON string. */
export const toSegment = (id: string): string =>
  encodeURIComponent(/^\.{0,2}$|^"|\p{Surrogate}/u.test(id) ? JSON.stringify(id) : id)

/** Throws on a segment that `toSegment` cannot have made. */
export function fromSegment(segment: string): string {
  const text = decodeURIComponent(segment)
  return text.startsWith('"') ? JSON.parse(text) : text
}
