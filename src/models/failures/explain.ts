import { stripVTControlCharacters } from 'node:util'
import { type ModelFailure, messageOf } from '../../conversation/errors.js'
import type { Connection } from '../attempt.js'
import { ModelError, type ModelRequest } from '../model.js'
import { EmptyStream, ServerError } from '../protocol.js'
import { scrub } from '../secrets.js'
import { classify } from './classify.js'
import { explainEmptyStream } from './empty-stream.js'
import { remedyFor } from './remedies.js'
import { readReport } from './report.js'

const LONGEST_QUOTE = 600
const UNREACHABLE = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|CONNECT_TIMEOUT/
const MISCONFIGURED = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|WRONG_VERSION_NUMBER|EPROTO|INVALID_ARG|INVALID_URL/
const PLAIN_REASONS = new Map([
  ['ECONNRESET', 'the connection broke'],
  ['EPROTO', 'the TLS handshake failed. If the server speaks plain HTTP, start baseURL with http://'],
])
const RETRY_NOW: ModelFailure = { kind: 'transient', code: 'model_error', message: '', retryAfterMs: 0 }

/** Turns whatever an attempt threw into a failure, with a message that is safe to show and to store. */
export async function explain(
  error: unknown,
  connection: Connection,
  request: ModelRequest,
): Promise<ModelFailure> {
  const { label, keyHint, rejectedParts } = connection
  const secrets = await connection.secrets()
  const quote = (text: string) => oneLine(scrub(text, secrets))
  if (error instanceof ModelError) return { ...error.failure, message: quote(error.message) }
  if (error instanceof EmptyStream) return explainEmptyStream(label, connection.isCustom, request.messages)
  if (error instanceof ServerError) {
    const report = readReport(error)
    const found = classify(report, request.maxOutputTokens, keyHint)
    const remedy = found.code === 'model_error' && remedyFor(report)
    // What the model has not seen yet goes last, as an earlier part may be the one at fault.
    const earlier = request.messages.slice(
      0,
      request.messages.findLastIndex(({ role }) => role === 'assistant') + 1,
    )
    const isMended = remedy && [earlier, request.messages].some((some) => rejectedParts.drop(some, remedy))
    const verdict = isMended ? RETRY_NOW : found
    const said = sentence(`${label} answered ${error.status ?? 'with an error'}`, quote(report.message))
    return { ...verdict, message: `${said} ${verdict.message}`.trim() }
  }
  const cause = rootCause(error)
  const code = String((cause as NodeJS.ErrnoException | undefined)?.code ?? '')
  const reason = PLAIN_REASONS.get(code) ?? quote(messageOf(cause) || code)
  const message = UNREACHABLE.test(code)
    ? `${sentence(`Cannot reach ${label}`, reason)} Check the address, and that the server is running.`
    : sentence(`The call to ${label} failed`, reason)
  return { kind: MISCONFIGURED.test(code) ? 'fatal' : 'transient', code: 'model_error', message }
}

/** Clients say only "Connection error" or "fetch failed", and keep the reason in `cause`. */
function rootCause(error: unknown, depth = 0): unknown {
  const cause = (error as Error | undefined)?.cause
  return cause && depth < 5 ? rootCause(cause, depth + 1) : error
}

const sentence = (start: string, quote: string): string =>
  `${start}${quote && `: ${quote}`}${/[.!?…]$/.test(quote) ? '' : '.'}`

function oneLine(text: string): string {
  const line = stripVTControlCharacters(text.slice(0, 4 * LONGEST_QUOTE))
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
  return (line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line).toWellFormed()
}
