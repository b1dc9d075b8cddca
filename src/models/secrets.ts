import { unescape as percentDecode } from 'node:querystring'
import type { Endpoint } from './protocol.js'

/** Shorter values are placeholders such as `none`, and hiding them would garble messages. */
const SHORTEST_SECRET = 6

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
  const fromHeaders = Object.values(headers).flatMap((value) => {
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

/** Hides the given secrets, and what looks like a key: an AI SDK model does not tell its own. */
export const scrub = (text: string, secrets: readonly string[]): string =>
  secrets
    .reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text)
    .replace(/\b(?:sk-|gsk_|xai-|AIza|Bearer )[\w*.~+/=-]{12,}/g, '[hidden]')
