import type { APICallError } from '@ai-sdk/provider'
import { ModelError } from '../model.js'
import { ServerError } from '../protocol.js'
import { parseOrText } from '../wire-json.js'

/** Errors of the SDK that come from the request or the set-up, so that a retry would meet them again. */
const MISUSE = /^AI_(InvalidArgument|InvalidPrompt|UnsupportedFunctionality|NoSuchModel|LoadSetting)Error$/

/** Puts what an AI SDK model threw or streamed into the form that the other protocols use. */
export function serverErrorOf(error: unknown): unknown {
  if (error instanceof ServerError || error instanceof ModelError) return error
  if (!(error instanceof Error)) return new ServerError(undefined, { error })
  const { name, message, statusCode, responseBody, responseHeaders } = error as APICallError
  if (name === 'AI_LoadAPIKeyError') return new ModelError({ kind: 'fatal', code: 'auth', message })
  if (MISUSE.test(name)) return new ModelError({ kind: 'fatal', code: 'model_error', message })
  if (!statusCode || statusCode < 300) return error
  // Anthropic's adapter makes up a status for an error that opens a stream.
  const status = responseHeaders?.['content-type']?.includes('event-stream') ? undefined : statusCode
  return new ServerError(status, responseBody ? parseOrText(responseBody) : message, responseHeaders)
}
