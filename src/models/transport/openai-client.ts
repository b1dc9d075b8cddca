import { OpenAI } from 'openai/client'
import { type Endpoint, type Listener, type Protocol, ServerError } from '../protocol.js'
import { type EventReader, readEvents } from './events.js'
import type { Answer, Post } from './http.js'
import { type BodyFormat, requestBodies } from './request-bodies.js'
import { readErrorBody, send, urlOf } from './send.js'

type RequestOptions = Parameters<OpenAI['buildRequest']>[0]

/** The watchdog times a call, so the SDK's own limit is the longest that a timer can have. */
const NO_TIMEOUT = 2 ** 31 - 1

/** OpenAI's client, made safe for other servers. */
class Client extends OpenAI {
  readonly #headers: Post['headers']

  constructor({ baseURL, apiKey, headers = {}, fetch }: Endpoint) {
    super({
      baseURL,
      apiKey: 'unused',
      maxRetries: 0,
      logLevel: 'off',
      dangerouslyAllowBrowser: true,
      fetch: (url, init) => send(String(url), init as Post, fetch).then(lightResponse, keepCause),
    })
    this.#headers = {
      'content-type': 'application/json',
      accept: 'text/event-stream',
      'user-agent': 'turnwise',
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
      ...Object.fromEntries(
        Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.trim()]),
      ),
    }
  }

  /** The SDK's own version fills headers from OPENAI_* variables, whatever the server. */
  override async buildRequest({ method, path, body, signal }: RequestOptions) {
    const req = { method, body, signal, headers: this.#headers }
    return { req: req as never, url: urlOf(this.baseURL, path), timeout: NO_TIMEOUT }
  }

  /** The SDK's own version drops a body that has no `error` field. */
  protected override makeStatusError(
    status: number,
    json: object,
    text: string | undefined,
    headers: Headers,
  ) {
    return new ServerError(status, json ?? text, Object.fromEntries(headers)) as never
  }
}

/** The SDK drops an error that looks like a time-out, such as a proxy's refusal, unless it lies two causes deep. */
const keepCause = (cause: unknown) => Promise.reject(new Error('The request failed.', { cause: { cause } }))

/** As much of a `Response` as the SDK reads. The body stays a Node stream, which costs far less than a web one. */
const lightResponse = ({ status, headers, body }: Answer) =>
  ({
    ok: status < 300,
    status,
    headers: new Map(Object.entries(headers)),
    body,
    text: () => readErrorBody(body),
  }) as object as Response

/** Posts to one path of an OpenAI-style server, in the given format, and streams each answer to a reader. */
export function openaiProtocol(
  endpoint: Endpoint,
  path: string,
  format: BodyFormat,
  Reader: new (listener: Listener) => EventReader,
): Protocol {
  const client = new Client(endpoint)
  const withBody = requestBodies(format)
  return (request, listener) =>
    withBody(request, async (body) => {
      const response = await client.post(path, { body, signal: listener.signal }).asResponse()
      listener.alive()
      const reader = new Reader(listener)
      await readEvents(response.body as object as Answer['body'], reader, listener)
      return reader.reply()
    })
}
