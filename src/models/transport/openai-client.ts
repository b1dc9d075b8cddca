import type { Readable } from 'node:stream'
import { OpenAI } from 'openai/client'
import type { Endpoint, Listener, Protocol } from '../protocol.js'
import { type EventReader, readEvents } from './events.js'
import { type BodyFormat, requestBodies } from './request-bodies.js'
import { send, urlOf } from './send.js'

const LONGEST_TIMER_MS = 2 ** 31 - 1

/** Posts to one path of an OpenAI-style server, in the given format, and streams each answer to a reader. */
export function openaiProtocol(
  { baseURL, apiKey, headers: extra = {}, fetch }: Endpoint,
  path: string,
  format: BodyFormat,
  Reader: new (listener: Listener) => EventReader,
): Protocol {
  const url = urlOf(baseURL, path)
  const withBody = requestBodies(format)
  // The SDK's own headers are not sent, as it fills them from OPENAI_* variables whatever the server.
  const headers: Record<string, string> = {
    'content-type': 'application/json',
    accept: 'text/event-stream',
    'user-agent': 'turnwise',
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...Object.fromEntries(Object.entries(extra).map(([name, value]) => [name.toLowerCase(), value.trim()])),
  }
  const client = new OpenAI({
    baseURL,
    apiKey: 'unused',
    maxRetries: 0,
    timeout: LONGEST_TIMER_MS,
    logLevel: 'off',
    dangerouslyAllowBrowser: true,
    // Failures travel as a result, since the SDK drops the cause of some and the body of others.
    fetch: async (_url, init) => {
      const request = { headers, body: init?.body as Buffer, signal: init?.signal as AbortSignal }
      const answer = send(url, request, fetch)
      await answer.catch(() => {})
      return { ok: true, headers: new Map(), answer } as unknown as Response
    },
  })

  return (request, listener) =>
    withBody(request, async (body) => {
      const reader = new Reader(listener)
      const response = await client.post(path, { body, signal: listener.signal }).asResponse()
      const answer = await (response as unknown as { answer: Promise<{ body: Readable }> }).answer
      listener.alive()
      await readEvents(answer.body, reader, listener)
      return reader.reply()
    })
}
