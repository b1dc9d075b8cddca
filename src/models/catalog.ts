import { createRequire } from 'node:module'
import type * as Prices from '@pydantic/genai-prices'
import type { ReportedUsage } from './reported-usage.js'
import type { Price } from './spec.js'

export type Pricing = (usage: ReportedUsage) => number | undefined

export interface Listing {
  contextWindow: number | undefined
  pricing: Pricing | undefined
}

/** What the offline catalog knows of a model. The catalog is large, so it loads at the first look-up. */
export function lookUp(providerId: string, modelId: string): Listing | undefined {
  const { calcPrice }: typeof Prices = createRequire(import.meta.url)('@pydantic/genai-prices')
  const found = calcPrice({}, modelId, { providerId })
  if (!found) return undefined
  const provider = { ...found.provider, models: [found.model] }
  const pricing: Pricing = ({ inputTokens, outputTokens, cachedTokens, cacheWriteTokens }) => {
    const usage = {
      // The catalog throws when the parts exceed the whole.
      input_tokens: Math.max(inputTokens, cachedTokens + cacheWriteTokens),
      output_tokens: outputTokens,
      cache_read_tokens: cachedTokens,
      cache_write_tokens: cacheWriteTokens,
    }
    return calcPrice(usage, modelId, { provider })?.total_price
  }
  return { contextWindow: found.model.context_window, pricing }
}

export const fixedPricing =
  ({ input, output, cachedInput = input }: Price): Pricing =>
  ({ inputTokens, outputTokens, cachedTokens }) =>
    (Math.max(0, inputTokens - cachedTokens) * input + cachedTokens * cachedInput + outputTokens * output) /
    1e6
