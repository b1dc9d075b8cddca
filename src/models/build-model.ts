import { type ModelRef, modelKey } from '../conversation/model-ref.js'
import { attempt, type Connection } from './attempt.js'
import { fixedPricing, type Listing } from './catalog.js'
import type { Model } from './model.js'
import { RejectedParts } from './rejected-parts.js'
import type { ModelSettings } from './spec.js'

/** The part of a connection that needs a key, or a protocol's code. */
export type Link = Pick<Connection, 'protocol' | 'keyHint' | 'secrets' | 'stateOwner'>

interface Parts {
  settings: ModelSettings
  ref: ModelRef
  provider: string
  listing?: Listing | undefined
  /** Runs at the first call, and at later ones until it has succeeded. */
  link(): Promise<Link>
}

/** Anthropic's API needs an output cap. Every Claude 4 or later takes this one. */
const ANTHROPIC_CAP = 32_000

export function buildModel({ settings, ref, provider, listing, link }: Parts): Model {
  const { contextWindow, price, timeouts } = settings
  const needsCap = ref.api === 'anthropic' || provider === 'anthropic'
  const maxOutputTokens =
    settings.maxOutputTokens ?? capIn(settings.params) ?? (needsCap ? ANTHROPIC_CAP : undefined)
  const pricing = price ? fixedPricing(price) : listing?.pricing
  let connection: Connection | undefined
  return {
    ref,
    provider,
    maxOutputTokens,
    windowIsAssumed: !contextWindow && !listing?.contextWindow,
    hasPrice: pricing !== undefined,
    costOf: (usage) => pricing?.({ ...usage, cacheWriteTokens: 0 }),
    async call(request, options) {
      if (!connection) {
        const linked = await link()
        connection ??= {
          ...linked,
          label: modelKey(ref),
          isCustom: provider === 'custom',
          pricing,
          timeouts,
          rejectedParts: new RejectedParts(),
        }
      }
      return attempt(
        connection,
        { ...request, maxOutputTokens: request.maxOutputTokens ?? maxOutputTokens },
        options,
      )
    },
  }
}

/** A cap among the raw parameters must be clamped to the window like any other. */
function capIn(params: ModelSettings['params'] = {}): number | undefined {
  const cap =
    params.max_tokens ?? params.max_completion_tokens ?? params.max_output_tokens ?? params.maxOutputTokens
  return typeof cap === 'number' && cap > 0 ? cap : undefined
}
