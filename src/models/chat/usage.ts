import type { CompletionUsage } from 'openai/resources/completions'
import type { ReportedUsage } from '../catalog.js'

export const tokenCount = (value: unknown): number => (typeof value === 'number' && value > 0 ? value : 0)

/** Reads usage in any server's dialect. All zeros mean that the server does not count. */
export function readUsage(usage: CompletionUsage & { prompt_cache_hit_tokens?: number; cost?: unknown }) {
  const inputTokens = tokenCount(usage.prompt_tokens)
  // Google and xAI leave reasoning out of `completion_tokens`, but not out of the total.
  const outputTokens = Math.max(
    tokenCount(usage.completion_tokens),
    tokenCount(usage.total_tokens) - inputTokens,
  )
  if (inputTokens + outputTokens === 0) return undefined
  const reported: ReportedUsage = {
    inputTokens,
    outputTokens,
    cachedTokens: tokenCount(usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens),
    reasoningTokens:
      tokenCount(usage.completion_tokens_details?.reasoning_tokens) ||
      outputTokens - tokenCount(usage.completion_tokens ?? outputTokens),
  }
  // OpenRouter states what it charged.
  if (typeof usage.cost === 'number' && usage.cost > 0) reported.cost = usage.cost
  return reported
}
