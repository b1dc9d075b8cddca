import { Readable } from 'node:stream'
import type { Endpoint } from '../protocol.js'
import { type Answer, type Post, post } from './http.js'

const LONGEST_ERROR_BYTES = 256 * 1024

/** A path under `baseURL`, before any query that it has. */
export function urlOf(baseURL: string, path: string): string {
  const url = new URL(baseURL)
  url.pathname = url.pathname.replace(/\/$/, '') + path
  return url.href
}

/** Posts with the user's `fetch`, or else with the built-in client. */
export async function send(url: string, request: Post, fetch: Endpoint['fetch']): Promise<Answer> {
  const answer = await (fetch ? postWith(fetch, url, request) : post(url, request))
  // An abort can come before anyone reads the body, and must not end the process.
  answer.body.on('error', () => {})
  return answer
}

async function postWith(fetch: NonNullable<Endpoint['fetch']>, url: string, request: Post): Promise<Answer> {
  const { signal, headers } = request
  const init = { method: 'POST', headers, body: request.body.toString(), signal, redirect: 'manual' as const }
  const response = await fetch(url, init)
  const body = Readable.from(response.body ?? [], { signal, objectMode: false })
  return { status: response.status, headers: Object.fromEntries(response.headers), body }
}

export async function readErrorBody(body: Readable): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of body) {
      chunks.push(chunk)
      size += chunk.length
      if (size > LONGEST_ERROR_BYTES) break
    }
  } catch {
    // The status says enough when the body breaks off.
  }
  return Buffer.concat(chunks).toString()
}
