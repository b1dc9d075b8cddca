import type { Readable } from 'node:stream'
import { OpenAI } from 'openai/client'
import type { Endpoint, Listener } from '../protocol.js'
import { type EventReader, readEvents } from './events.js'
import { send } from './send.js'

const LONGEST_TIMER_MS = 2 ** 31 - 1

/** Posts ready-made bodies to one path of an OpenAI-style server, and streams each answer to a reader. */
export function openaiClient({ baseURL, apiKey, headers: extra = {}, fetch }: Endpoint, path: string) {
  const url = new URL(baseURL)
  url.pathname = url.pathname.replace(/\/$/, '') + path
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
      const answer = send(url.href, request, fetch)
      await answer.catch(() => {})
      return { ok: true, headers: new Map(), answer } as unknown as Response
    },
  })

  return async (body: Buffer, reader: EventReader, listener: Listener): Promise<void> => {
    const response = await client.post(path, { body, signal: listener.signal }).asResponse()
    const answer = await (response as unknown as { answer: Promise<{ body: Readable }> }).answer
    listener.alive()
    await readEvents(answer.body, reader, listener)
  }
}
