import type { Endpoint, Protocol } from '../protocol.js'
import { openaiProtocol } from '../transport/openai-client.js'
import { ChatReader } from './reply.js'
import { chatFormat } from './request.js'

/** OpenAI's Chat Completions, which nearly every server speaks. */
export const chatProtocol = (endpoint: Endpoint): Protocol =>
  openaiProtocol(endpoint, '/chat/completions', chatFormat(endpoint), ChatReader)
