import { TurnwiseError } from '../conversation/errors.js'
import type { ModelRef } from '../conversation/model-ref.js'
import { buildModel, type Link } from './build-model.js'
import { type Listing, lookUp } from './catalog.js'
import { type Model, ModelError } from './model.js'
import type { Endpoint, Protocol } from './protocol.js'
import { type Api, findProvider, keyFromEnvironment, PROVIDERS } from './providers.js'
import { secretsOf, secretsOfAiSdkModel, splitCredentials } from './secrets.js'
import {
  type AiSdkModelSpec,
  isAiSdkModel,
  type ModelSettings,
  type ModelSpec,
  type ServerModelSpec,
} from './spec.js'

/** The window of a hosted model that the catalog does not list. An overflow lowers it. */
const ASSUMED_WINDOW = 200_000
const LOCAL_AI_SDK_PROVIDER = /ollama|lm-?studio|llama-?\.?cpp|vllm/i

const PROTOCOLS: Record<Api, (endpoint: Endpoint) => Promise<Protocol>> = {
  chat: async (endpoint) => (await import('./chat/protocol.js')).chatProtocol(endpoint),
  responses: async (endpoint) => (await import('./responses/protocol.js')).responsesProtocol(endpoint),
  anthropic: async (endpoint) => (await import('./ai-sdk/anthropic.js')).anthropicProtocol(endpoint),
}

/** Turns a checked spec into a model. No protocol is loaded, and no key is read, before the first call. */
export function resolveModel(spec: ModelSpec): Model {
  if (typeof spec === 'string') return providerModel({ id: spec })
  if (isAiSdkModel(spec)) return aiSdkModel({ model: spec })
  if ('model' in spec) return aiSdkModel(spec)
  return spec.baseURL === undefined ? providerModel(spec) : customModel(spec, spec.baseURL)
}

/** Rebuilds a hosted provider's model from the log alone, if that provider's own key is in the environment. */
export function modelFromRef({ id, api, contextWindow, baseURL }: ModelRef): Model | undefined {
  if (baseURL !== undefined || api === 'ai-sdk') return undefined
  const hasKey = keyFromEnvironment(findProvider(id)?.keyVariables ?? [])
  return hasKey ? providerModel({ id, api, contextWindow }) : undefined
}

function providerModel(spec: ServerModelSpec): Model {
  const provider = findProvider(spec.id)
  if (!provider) {
    throw invalid(
      `The model '${spec.id}' names no known provider. Write 'provider/id' with one of ` +
        `${Object.keys(PROVIDERS).join(', ')}, or give a baseURL and a contextWindow ` +
        '(--base-url and --context-window on the command line).',
    )
  }
  const { name, modelId, baseURL, catalogId, keyVariables, dialect = {} } = provider
  const api = spec.api ?? provider.api
  const listing = listingOf(spec, catalogId, modelId)
  const contextWindow = catalogId ? hostedWindow(spec, listing) : givenWindow(spec, spec.id)
  const keyHint = `Set ${keyVariables[0] ? `${keyVariables[0]} or ` : ''}the model's apiKey.`
  // A router's models come from many makers, and none can read another's reasoning.
  const stateOwner = [name, ...modelId.split('/').slice(0, -1), api].join('/')

  async function link() {
    const apiKey = spec.apiKey?.trim() || keyFromEnvironment(keyVariables)
    if (!apiKey && keyVariables.length > 0) {
      throw new ModelError({
        kind: 'fatal',
        code: 'auth',
        message: `${spec.id} needs an API key. ${keyHint}`,
      })
    }
    return connect(api, spec, { baseURL, modelId, apiKey, stateOwner, dialect }, keyHint)
  }
  return buildModel({
    settings: spec,
    ref: { id: spec.id, api, contextWindow },
    provider: name,
    listing,
    link,
  })
}

function customModel(spec: ServerModelSpec, address: string): Model {
  const { id, api = 'chat' } = spec
  const { baseURL, publicURL, headers } = splitCredentials(address)
  const known = Object.values(PROVIDERS).find((provider) => provider.baseURL === publicURL)
  const endpoint: Endpoint = {
    baseURL,
    modelId: id,
    apiKey: spec.apiKey?.trim(),
    headers: { ...headers, ...spec.headers },
    // One gateway may stand for many makers.
    stateOwner: `${api}/${id} at ${publicURL}`,
    dialect: known?.dialect ?? {},
  }
  return buildModel({
    settings: spec,
    ref: { id, api, contextWindow: givenWindow(spec, id), baseURL: publicURL },
    provider: 'custom',
    listing: listingOf(spec, known?.catalogId, id),
    link: () =>
      connect(api, spec, endpoint, "Set the model's apiKey, or TURNWISE_API_KEY on the command line."),
  })
}

async function connect(api: Api, spec: ServerModelSpec, base: Endpoint, keyHint: string): Promise<Link> {
  const { headers, params, fetch, strictTurnOrder } = spec
  const dialect = strictTurnOrder ? { ...base.dialect, strictTurnOrder } : base.dialect
  const endpoint = { headers, params, fetch, ...base, dialect }
  const protocol = await PROTOCOLS[api](endpoint)
  return { protocol, keyHint, secrets: () => secretsOf(endpoint), stateOwner: endpoint.stateOwner }
}

function aiSdkModel(spec: AiSdkModelSpec): Model {
  const { model, headers, params } = spec
  const id = `${model.provider}/${model.modelId}`
  if (!(model.specificationVersion >= 'v2'))
    throw invalid(`The model '${id}' needs version 5 or later of the AI SDK.`)
  const [provider = ''] = model.provider.split('.')
  const listing = listingOf(spec, PROVIDERS[provider]?.catalogId ?? provider, model.modelId)
  const contextWindow = LOCAL_AI_SDK_PROVIDER.test(model.provider)
    ? givenWindow(spec, id)
    : hostedWindow(spec, listing)
  const stateOwner = `ai-sdk/${id.slice(0, id.lastIndexOf('/'))}`
  const link = async (): Promise<Link> => ({
    protocol: (await import('./ai-sdk/protocol.js')).aiSdkModelProtocol(model, {
      stateOwner,
      headers,
      params,
    }),
    keyHint: "Check the key of the model's AI SDK provider.",
    secrets: async () => [...secretsOf({ headers }), ...(await secretsOfAiSdkModel(model))],
    stateOwner,
  })
  return buildModel({ settings: spec, ref: { id, api: 'ai-sdk', contextWindow }, provider, listing, link })
}

const listingOf = (
  { contextWindow, price }: ModelSettings,
  catalogId: string | undefined,
  modelId: string,
) => (catalogId && !(contextWindow && price) ? lookUp(catalogId, modelId) : undefined)

const hostedWindow = ({ contextWindow }: ModelSettings, listing: Listing | undefined): number =>
  contextWindow ?? listing?.contextWindow ?? ASSUMED_WINDOW

function givenWindow({ contextWindow }: ModelSettings, id: string): number {
  if (contextWindow) return contextWindow
  throw invalid(
    `The model '${id}' needs a contextWindow (--context-window on the command line): the number of tokens ` +
      'that its server was started with. Some servers drop input that does not fit, without an error.',
  )
}

const invalid = (message: string) => new TurnwiseError('invalid_option', message)
