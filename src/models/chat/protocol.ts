import type { Endpoint, Protocol } from '../protocol.js'
import { openaiClient } from '../transport/openai-client.js'
import { requestBodies } from '../transport/request-bodies.js'
import { ChatReader } from './reply.js'
import { chatFormat } from './request.js'

/** OpenAI's Chat Completions, which nearly every server speaks. */
export function chatProtocol(endpoint: Endpoint): Protocol {
  const stream = openaiClient(endpoint, '/chat/completions')
  const withBody = requestBodies(chatFormat(endpoint))
  return async (request, listener) => {
    const reader = new ChatReader(listener)
    await withBody(request, (body) => stream(body, reader, listener))
    return reader.reply()
  }
}
