import type { CompletionUsage } from 'openai/resources/completions'
import { reportedUsage, tokenCount } from '../reported-usage.js'

/** DeepSeek has its own name for cached tokens, and OpenRouter states what it charged. */
type WireUsage = CompletionUsage & { prompt_cache_hit_tokens?: number; cost?: unknown; is_byok?: boolean }

/** Reads usage in any server's dialect. */
export function readUsage(usage: WireUsage) {
  const inputTokens = tokenCount(usage.prompt_tokens)
  const completion = tokenCount(usage.completion_tokens)
  // Google and xAI leave reasoning out of `completion_tokens`, but not out of the total.
  const uncounted = tokenCount(tokenCount(usage.total_tokens) - inputTokens - completion)
  return reportedUsage({
    inputTokens,
    outputTokens: completion + uncounted,
    cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens,
    reasoningTokens: usage.completion_tokens_details?.reasoning_tokens ?? uncounted,
    // With the user's own key at the model's maker, it is only the router's fee.
    cost: usage.is_byok ? undefined : usage.cost,
  })
}
