import type { Endpoint, Protocol } from '../protocol.js'
import { openaiProtocol } from '../transport/openai-client.js'
import { ResponsesReader } from './reply.js'
import { responsesFormat } from './request.js'

/** OpenAI's Responses, with nothing stored on the server. */
export const responsesProtocol = (endpoint: Endpoint): Protocol =>
  openaiProtocol(endpoint, '/responses', responsesFormat(endpoint), ResponsesReader)
