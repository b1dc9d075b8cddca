import type { LanguageModelV3, LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { Endpoint, Listener, Protocol } from '../protocol.js'
import type { AiSdkModel } from '../spec.js'
import { wireJson } from '../wire-json.js'
import { serverErrorOf } from './errors.js'
import { promptBuilder } from './prompt.js'
import { PartReader } from './reply.js'

/** Any language model of the AI SDK. */
export function aiSdkProtocol(
  model: AiSdkModel,
  { stateOwner, headers, params }: Pick<Endpoint, 'stateOwner' | 'headers' | 'params'>,
): Protocol {
  const version = model.specificationVersion
  const buildPrompt = promptBuilder({
    stateOwner,
    imagesInResults: version === 'v3' && model.provider.includes('anthropic'),
    taggedFiles: version > 'v3',
  })
  return async (request, listener) => {
    const tools = request.tools.map(({ parameters, ...tool }) => ({
      type: 'function',
      ...tool,
      inputSchema: parameters,
    }))
    const options: LanguageModelV3CallOptions = {
      ...params,
      ...(request.maxOutputTokens && { maxOutputTokens: request.maxOutputTokens }),
      ...(tools.length > 0 && { tools: JSON.parse(wireJson(tools)) }),
      prompt: buildPrompt(request),
      headers,
      abortSignal: listener.signal,
      // Pings show only as raw chunks.
      includeRawChunks: true,
    }
    // Not every model heeds its signal.
    const aborted = new Promise<never>((_, reject) => listener.signal.addEventListener('abort', reject))
    return Promise.race([stream(model as LanguageModelV3, options, listener), aborted])
  }
}

async function stream(model: LanguageModelV3, options: LanguageModelV3CallOptions, listener: Listener) {
  const reader = new PartReader(listener)
  try {
    for await (const part of (await model.doStream(options)).stream) {
      listener.signal.throwIfAborted()
      reader.read(part)
    }
  } catch (error) {
    throw serverErrorOf(error)
  }
  return reader.reply()
}
