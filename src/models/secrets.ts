import { unescape as percentDecode } from 'node:querystring'
import type { Endpoint } from './protocol.js'

/** Shorter values are placeholders such as `none`, and hiding them would garble messages. */
const SHORTEST_SECRET = 6
const PLAIN_HEADERS = /^(user-agent|anthropic-(version|beta)|http-referer|x-title)$/i

/** Moves a URL's user and password into a header. `publicURL` also lacks the query, so it may be logged. */
export function splitCredentials(address: string) {
  const { origin, pathname, search, username, password } = new URL(address)
  const publicURL = origin + pathname.replace(/\/+$/, '')
  const headers: Record<string, string> = {}
  if (username || password) {
    headers.authorization = `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}`
  }
  return { baseURL: publicURL + search, publicURL, headers }
}

/** Everything in a request that might be a credential, in each form in which a server might echo it. */
export function secretsOf({ apiKey = '', headers = {}, baseURL }: Partial<Endpoint>): string[] {
  const fromHeaders = Object.entries(headers).flatMap(([name, value]) => {
    if (PLAIN_HEADERS.test(name)) return []
    const token = value.trim().split(' ').at(-1) ?? ''
    const password = value.startsWith('Basic ')
      ? Buffer.from(token, 'base64').toString().replace(/^.*?:/, '')
      : ''
    return [token, password]
  })
  const fromQuery = baseURL ? new URL(baseURL).searchParams.values() : []
  return [apiKey, ...fromHeaders, ...fromQuery]
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => [secret, encodeURIComponent(secret.toWellFormed())])
    .sort((a, b) => b.length - a.length)
}

/** The AI SDK's interface does not tell a model's key, but its providers all keep their headers in one place. */
export async function secretsOfAiSdkModel(model: object): Promise<string[]> {
  try {
    const { headers } = (model as { config: { headers: unknown } }).config
    return secretsOf({
      headers: JSON.parse(JSON.stringify(await (typeof headers === 'function' ? headers() : headers))),
    })
  } catch {
    return []
  }
}

/** Hides the given secrets, and whatever looks like a key. */
export const scrub = (text: string, secrets: readonly string[]): string =>
  secrets
    .reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text)
    .replace(/\b(?:sk-|gsk_|xai-|AIza|Bearer )[\w*.~+/=-]{12,}/g, '[hidden]')
