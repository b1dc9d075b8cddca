import { Readable } from 'node:stream'
import { createAnthropic } from '@ai-sdk/anthropic'
import type { Endpoint, Protocol } from '../protocol.js'
import { readErrorBody, send, urlOf } from '../transport/send.js'
import { aiSdkProtocol } from './protocol.js'

/** Anthropic's Messages. Unlike its OpenAI-style endpoint, it caches prompts and returns signed thinking. */
export function anthropicProtocol(endpoint: Endpoint): Protocol {
  const { baseURL, modelId, apiKey = '', fetch } = endpoint
  const url = urlOf(baseURL, '/messages')
  const anthropic = createAnthropic({
    // Both are always given, or the SDK would take them from the environment whatever the server.
    baseURL,
    apiKey,
    async fetch(_url, init) {
      const request = { headers: init?.headers, body: init?.body, signal: init?.signal }
      const { status, body, headers } = await send(url, request as Parameters<typeof send>[1], fetch)
      const content = status < 300 ? (Readable.toWeb(body) as ReadableStream) : await readErrorBody(body)
      return new Response(content, { status, headers })
    },
  })
  // Routers and catalogs write `claude-opus-4.8`, and Anthropic itself `claude-opus-4-8`.
  const wireId = modelId.startsWith('claude-') ? modelId.replaceAll('.', '-') : modelId
  return aiSdkProtocol(anthropic(wireId), endpoint)
}
