/** Tokens and money spent by a call, a turn or a session. */
export interface Usage {
  /** All input, cached tokens included. */
  inputTokens: number
  /** All output, reasoning tokens included. */
  outputTokens: number
  cachedTokens: number
  reasoningTokens: number
  /** US dollars, for the calls whose price is known. */
  cost?: number
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, reasoningTokens: 0 }

export function addUsage(total: Usage, more: Usage | undefined): Usage {
  if (!more) return total
  const sum: Usage = {
    inputTokens: total.inputTokens + more.inputTokens,
    outputTokens: total.outputTokens + more.outputTokens,
    cachedTokens: total.cachedTokens + more.cachedTokens,
    reasoningTokens: total.reasoningTokens + more.reasoningTokens,
  }
  if (total.cost !== undefined || more.cost !== undefined) sum.cost = (total.cost ?? 0) + (more.cost ?? 0)
  return sum
}

export const totalTokens = (usage: Usage): number => usage.inputTokens + usage.outputTokens
