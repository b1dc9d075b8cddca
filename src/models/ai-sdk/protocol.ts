import type { LanguageModelV3, LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { Endpoint, Listener, Protocol } from '../protocol.js'
import type { AiSdkModel } from '../spec.js'
import { wireJson } from '../wire-json.js'
import { serverErrorOf } from './errors.js'
import { promptBuilder } from './prompt.js'
import { PartReader } from './reply.js'

type Settings = Pick<Endpoint, 'stateOwner' | 'headers' | 'params'>
type Start = (
  options: LanguageModelV3CallOptions,
  listener: Listener,
) => ReturnType<LanguageModelV3['doStream']>

/** Any language model of the AI SDK. Its pings show only as raw chunks. */
export const aiSdkModelProtocol = (model: AiSdkModel, settings: Settings): Protocol =>
  aiSdkProtocol(model, settings, (options) =>
    (model as LanguageModelV3).doStream({ ...options, includeRawChunks: true }),
  )

export function aiSdkProtocol(
  { specificationVersion: version, provider }: Pick<AiSdkModel, 'specificationVersion' | 'provider'>,
  { stateOwner, headers, params }: Settings,
  start: Start,
): Protocol {
  const buildPrompt = promptBuilder({
    stateOwner,
    imagesInResults: version === 'v3' && provider.includes('anthropic'),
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
    }
    return readReply(start, options, listener)
  }
}

async function readReply(start: Start, options: LanguageModelV3CallOptions, listener: Listener) {
  const reader = new PartReader(listener)
  try {
    for await (const part of (await start(options, listener)).stream) {
      listener.signal.throwIfAborted()
      reader.read(part)
    }
  } catch (error) {
    throw serverErrorOf(error)
  }
  return reader.reply()
}
