import type { ServerError } from '../protocol.js'

/** A server's error, in one shape. */
export interface Report {
  status: number | undefined
  /** The server's own words. */
  message: string
  /** Every code and type that it gave, joined by spaces. */
  codes: string
  /** The start of the body, since proxies nest the cause in fields of their own. */
  text: string
  headers: Record<string, string>
}

/** What comes later is an echo of the request. */
const SEARCHED_CHARS = 4000

type Fields = Record<string, unknown>

export function readReport({ status, body, headers }: ServerError): Report {
  const outer: Fields = Object(Array.isArray(body) ? body[0] : body)
  const inner: Fields = Object(outer.error ?? outer.detail)
  const text = typeof body === 'string' ? body : (JSON.stringify(body) ?? '')
  const codes = [
    inner.code,
    inner.type,
    inner.status,
    outer.code,
    outer.type,
    outer.__type,
    headers['x-amzn-errortype'],
  ]
  const words = [inner.message, outer.error, outer.message, outer.detail].find(isText) ?? text
  const upstream = Object(inner.metadata).raw
  return {
    status:
      status ??
      [...codes, inner.status_code, outer.status].map(Number).find((code) => code >= 400 && code < 600),
    message: isText(upstream) ? `${words}: ${upstream}` : words,
    codes: codes.filter(isText).join(' '),
    text: text.slice(0, SEARCHED_CHARS),
    headers,
  }
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== ''

/** The number that the first matching pattern captures. */
export function numberIn(text: string, ...patterns: RegExp[]): number | undefined {
  const digits = patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean)
  return digits ? Number(digits.replaceAll(',', '')) : undefined
}

const WAIT_IN_WORDS = /(?:again in |retry in |retryDelay\W{1,6})(?:(\d+)h)?(?:(\d+)m)?([\d.]+) ?(ms|s)/i

/** How long the server asks to be left alone. */
export function retryAfterMs({ headers, text }: Report, now: number): number | undefined {
  const header = String(headers['retry-after'] ?? '').trim()
  const [, hours = 0, minutes = 0, amount, unit] = WAIT_IN_WORDS.exec(text) ?? []
  const wait = [
    Number(headers['retry-after-ms'] || Number.NaN),
    Number(header || Number.NaN) * 1000,
    Date.parse(header) - now,
    (Number(hours) * 60 + Number(minutes)) * 60_000 + Number(amount) * (unit === 'ms' ? 1 : 1000),
  ].find(Number.isFinite)
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait))
}
