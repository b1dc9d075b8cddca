import { createAnthropic } from '@ai-sdk/anthropic'
import type { Endpoint, Listener, Protocol } from '../protocol.js'
import { paramsFor } from '../tool-params.js'
import type { Post } from '../transport/http.js'
import { readErrorBody, send, urlOf } from '../transport/send.js'
import { wireJson } from '../wire-json.js'
import { aiSdkProtocol } from './protocol.js'

/** The API rejects an output cap that is not above the budget for thinking. */
const ROOM_AFTER_THINKING = 1024

/** Anthropic's Messages. Unlike its OpenAI-style endpoint, it caches prompts and returns signed thinking. */
export function anthropicProtocol(endpoint: Endpoint): Protocol {
  const { baseURL, modelId, apiKey = '' } = endpoint
  const url = urlOf(baseURL, '/messages')
  // Routers and catalogs write `claude-opus-4.8`, and Anthropic itself `claude-opus-4-8`.
  const wireId = modelId.startsWith('claude-') ? modelId.replaceAll('.', '-') : modelId

  // As on the other protocols, `params` are fields of the body. The cap among them is in each request already.
  const { providerOptions, max_tokens: _, ...fields } = endpoint.params ?? {}
  const thinkingBudget = Number(Object(fields.thinking).budget_tokens ?? 0)
  const smallestCap = thinkingBudget && thinkingBudget + ROOM_AFTER_THINKING

  async function post(
    init: RequestInit | undefined,
    more: object,
    { signal, alive }: Listener,
  ): Promise<Response> {
    const moreFields = Object.keys(more).length > 0 ? `,${wireJson(more).slice(1)}` : '}'
    const request = {
      headers: init?.headers as Post['headers'],
      body: Buffer.from(String(init?.body).slice(0, -1) + moreFields),
      signal,
    }
    const { status, headers, body } = await send(url, request, endpoint.fetch)
    if (status >= 300) return new Response(await readErrorBody(body), { status, headers })
    return new Response(watched(body, alive) as never, { headers })
  }

  // The address and the key are always given, or the SDK would take them from the environment.
  const modelFor = (more: object, listener: Listener) =>
    createAnthropic({ baseURL, apiKey, fetch: (_url, init) => post(init, more, listener) })(wireId)
  const settings = { ...endpoint, params: providerOptions ? { providerOptions } : undefined }
  return aiSdkProtocol({ specificationVersion: 'v3', provider: 'anthropic' }, settings, (options, listener) =>
    modelFor(paramsFor(options.tools, fields), listener).doStream({
      ...options,
      maxOutputTokens: Math.max(options.maxOutputTokens ?? 1, smallestCap),
    }),
  )
}

async function* watched(body: AsyncIterable<Buffer>, alive: () => void) {
  for await (const chunk of body) {
    alive()
    yield chunk
  }
}
