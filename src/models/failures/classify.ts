import type { ModelFailure } from '../../conversation/errors.js'
import {
  saysCapTooHigh,
  saysOverflow,
  statedCap,
  statedInput,
  statedOutput,
  statedWindow,
} from './overflow.js'
import { numberIn, type Report, retryAfterMs } from './report.js'

/** A failure whose `message` is only the next step for the user, or empty. */
type Verdict = ModelFailure

const QUOTA_CODES = /insufficient_quota|billing|insufficient_balance|credit/i
const AUTH_CODES = /invalid_api_key|authentication|unauthenticated|permission_(error|denied)/i
const RATE_CODES = /rate_limit|throttling|resource_exhausted|too_many_requests/i
const BAD_REQUEST_CODES = /invalid_|validation|bad_?request|not_found/i

/** Decides what could help. Look-alikes are ruled out before an overflow is believed. */
export function classify(report: Report, sentCap: number | undefined, keyHint: string): Verdict {
  const { status, codes, text } = report
  // Groq quotes the reply that it could not parse. The next one is sampled anew.
  if (codes.includes('tool_use_failed')) return transient('model_error', report)
  if (
    status === 402 ||
    QUOTA_CODES.test(codes) ||
    /credit balance is too low|have any credits|used all available credits/i.test(text)
  ) {
    return { kind: 'fatal', code: 'quota', message: "Check the account's credit and limits." }
  }
  if (
    status === 429 ||
    RATE_CODES.test(codes) ||
    /ThrottlingException|too many tokens, please wait/i.test(text)
  ) {
    return rateLimit(report)
  }
  if (saysOverflow(text)) return overflow(text, sentCap)
  if (
    status === 401 ||
    status === 403 ||
    AUTH_CODES.test(codes) ||
    /API key not valid|(incorrect|valid) API key/i.test(text)
  ) {
    return { kind: 'fatal', code: 'auth', message: keyHint }
  }
  if (saysCapTooHigh(text)) return lowerCap(statedCap(text), sentCap)
  if (status === 413 || /request_too_large|payload too large/i.test(text)) {
    return { kind: 'too_large', code: 'model_error', message: 'Send fewer or smaller images and files.' }
  }
  if (/failed to parse tool call arguments/i.test(text)) return fatal('')
  if (isPassing(report)) return transient('model_error', report)
  if (status === 404) return fatal("Check the model's id, and its baseURL, which usually ends in /v1.")
  if (status && status < 400) return fatal('Redirects are not followed. Set baseURL to the final address.')
  return fatal('')
}

const fatal = (message: string): Verdict => ({ kind: 'fatal', code: 'model_error', message })

function isPassing({ status, codes }: Report): boolean {
  if (status === undefined) return !BAD_REQUEST_CODES.test(codes)
  return status === 408 || status === 409 || status === 498 || (status >= 500 && status !== 501)
}

function transient(code: 'model_error' | 'rate_limit', report: Report): Verdict {
  const wait = retryAfterMs(report, Date.now())
  if (wait === undefined) return { kind: 'transient', code, message: '' }
  return {
    kind: 'transient',
    code,
    message: `It asks for a wait of ${Math.ceil(wait / 1000)} s.`,
    retryAfterMs: wait,
  }
}

function rateLimit(report: Report): Verdict {
  const limit = numberIn(report.text, /Limit:? (\d+)/) ?? Number.POSITIVE_INFINITY
  const requested = numberIn(report.text, /Requested:? ~?(\d+)/) ?? 0
  if (requested <= limit) return transient('rate_limit', report)
  const message = "One request passes the account's rate limit. Set compaction.maxTokens below that limit."
  return { kind: 'too_large', code: 'rate_limit', message }
}

function overflow(text: string, sentCap: number | undefined): Verdict {
  const window = statedWindow(text)
  const cap = sentCap ?? statedOutput(text)
  // No compaction helps while the cap alone fills the window.
  if (window && cap && cap >= window) return lowerCap(Math.floor(window / 4), cap)
  return { kind: 'overflow', code: 'context_overflow', message: '', window, tokens: statedInput(text) }
}

const SMALLEST_CAP = 256
const COMMON_CAP = 4096

function lowerCap(allowed: number | undefined, sent = Number.POSITIVE_INFINITY): Verdict {
  const message = "Lower the model's maxOutputTokens."
  if (allowed && allowed < sent)
    return { kind: 'output_cap', code: 'model_error', message, maxOutputTokens: allowed }
  const guess = Number.isFinite(sent) ? Math.floor(sent / 2) : COMMON_CAP
  if (guess < SMALLEST_CAP) return fatal(message)
  return { kind: 'output_cap', code: 'model_error', message, maxOutputTokens: guess }
}
