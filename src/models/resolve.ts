import { TurnwiseError } from '../conversation/errors.js'
import { type ModelRef, modelKey } from '../conversation/model-ref.js'
import { attempt, type Connection } from './attempt.js'
import { fixedPricing, type Listing, lookUp } from './catalog.js'
import { type Model, ModelError } from './model.js'
import type { Endpoint, Protocol } from './protocol.js'
import { type Api, findProvider, keyFromEnvironment, PROVIDERS } from './providers.js'
import { secretsOf, splitCredentials } from './secrets.js'
import { isAiSdkModel, type ModelSettings, type ModelSpec, type ServerModelSpec } from './spec.js'

/** The window of a hosted model that the catalog does not list. An overflow lowers it. */
const ASSUMED_WINDOW = 200_000

const PROTOCOLS: Record<Api, (endpoint: Endpoint) => Promise<Protocol>> = {
  chat: async (endpoint) => (await import('./chat/protocol.js')).chatProtocol(endpoint),
  responses: async (endpoint) => (await import('./chat/protocol.js')).chatProtocol(endpoint),
  anthropic: async (endpoint) => (await import('./chat/protocol.js')).chatProtocol(endpoint),
}

/** Turns a checked spec into a model. No protocol is loaded, and no key is read, before the first call. */
export function resolveModel(spec: ModelSpec): Model {
  if (typeof spec === 'string') return resolveModel({ id: spec })
  if (isAiSdkModel(spec) || 'model' in spec) throw invalid('AI SDK models are not supported yet.')
  return spec.baseURL === undefined ? providerModel(spec) : customModel(spec, spec.baseURL)
}

/** Rebuilds a hosted provider's model from the log alone, if that provider's own key is in the environment. */
export function modelFromRef({ id, api, contextWindow, baseURL }: ModelRef): Model | undefined {
  const provider = baseURL === undefined ? findProvider(id) : undefined
  if (!provider || !keyFromEnvironment(provider.keyVariables)) return undefined
  if (api === 'ai-sdk' && provider.api !== 'anthropic') return undefined
  return providerModel({ id, contextWindow, api: api === 'ai-sdk' ? 'anthropic' : api })
}

function providerModel(spec: ServerModelSpec): Model {
  const provider = findProvider(spec.id)
  if (!provider) {
    throw invalid(
      `The model '${spec.id}' names no known provider. Write 'provider/id' with one of ` +
        `${Object.keys(PROVIDERS).join(', ')}, or give a baseURL and a contextWindow.`,
    )
  }
  const { name, modelId, baseURL, catalogId, keyVariables, dialect } = provider
  const api = spec.api ?? provider.api
  const listing = catalogId && !(spec.contextWindow && spec.price) ? lookUp(catalogId, modelId) : undefined
  const window = catalogId ? (listing?.contextWindow ?? ASSUMED_WINDOW) : requireWindow(spec)
  const ref = { id: spec.id, api: loggedApi(api), contextWindow: spec.contextWindow ?? window }
  const keyHint = `Set ${keyVariables[0] ? `${keyVariables[0]} or ` : ''}the model's apiKey.`
  // A router's models come from many makers, and none can read another's reasoning.
  const stateOwner = [name, ...modelId.split('/').slice(0, -1), api].join('/')

  return buildModel(spec, ref, name, listing, async () => {
    const apiKey = spec.apiKey?.trim() || keyFromEnvironment(keyVariables)
    if (!apiKey && keyVariables.length > 0) {
      throw new ModelError({
        kind: 'fatal',
        code: 'auth',
        message: `${spec.id} needs an API key. ${keyHint}`,
      })
    }
    return connect(api, spec, { baseURL, modelId, apiKey, stateOwner, dialect: dialect ?? {} }, keyHint)
  })
}

function customModel(spec: ServerModelSpec, address: string): Model {
  const api = spec.api ?? 'chat'
  const { baseURL, publicURL, headers } = splitCredentials(address)
  const ref = { id: spec.id, api: loggedApi(api), contextWindow: requireWindow(spec), baseURL: publicURL }
  const endpoint: Endpoint = {
    baseURL,
    modelId: spec.id,
    apiKey: spec.apiKey?.trim(),
    headers: { ...headers, ...spec.headers },
    stateOwner: `${api} at ${publicURL}`,
    dialect: Object.values(PROVIDERS).find((provider) => provider.baseURL === publicURL)?.dialect ?? {},
  }
  const keyHint = "Set the model's apiKey, or TURNWISE_API_KEY on the command line."
  return buildModel(spec, ref, 'custom', undefined, () => connect(api, spec, endpoint, keyHint))
}

type Link = Pick<Connection, 'protocol' | 'keyHint' | 'secrets' | 'stateOwner'>

async function connect(api: Api, spec: ServerModelSpec, base: Endpoint, keyHint: string): Promise<Link> {
  const { headers, params, fetch, strictTurnOrder } = spec
  const dialect = strictTurnOrder ? { ...base.dialect, strictTurnOrder } : base.dialect
  const endpoint = { headers, params, fetch, ...base, dialect }
  const protocol = await PROTOCOLS[api](endpoint)
  return { protocol, keyHint, secrets: secretsOf(endpoint), stateOwner: endpoint.stateOwner }
}

function buildModel(
  { contextWindow, maxOutputTokens, price, timeouts }: ModelSettings,
  ref: ModelRef,
  provider: string,
  listing: Listing | undefined,
  link: () => Promise<Link>,
): Model {
  const pricing = price ? fixedPricing(price) : listing?.pricing
  let connection: Connection | undefined
  return {
    ref,
    provider,
    maxOutputTokens,
    windowIsAssumed: !contextWindow && !listing?.contextWindow,
    hasPrice: pricing !== undefined,
    async call(request, options) {
      if (!connection) {
        const linked = await link()
        connection ??= { ...linked, label: modelKey(ref), pricing, timeouts }
      }
      return attempt(
        connection,
        { ...request, maxOutputTokens: request.maxOutputTokens ?? maxOutputTokens },
        options,
      )
    },
  }
}

function requireWindow({ id, contextWindow }: ServerModelSpec): number {
  if (contextWindow) return contextWindow
  throw invalid(
    `The model '${id}' needs a contextWindow (--context-window on the command line): the number of tokens ` +
      'that its server was started with. Some servers drop input that does not fit, without an error.',
  )
}

const loggedApi = (api: Api): ModelRef['api'] => (api === 'anthropic' ? 'ai-sdk' : api)

const invalid = (message: string) => new TurnwiseError('invalid_option', message)
