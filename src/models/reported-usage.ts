import type { Usage } from '../conversation/usage.js'

/** Usage as a protocol reports it. Some providers charge extra for input that they write to their cache. */
export type ReportedUsage = Usage & { cacheWriteTokens: number }

export const tokenCount = (value: unknown): number =>
  typeof value === 'number' && value > 0 && Number.isFinite(value) ? Math.round(value) : 0

/** Cleans up a server's figures. All zeros mean that it does not count. */
export function reportedUsage(
  figures: { [Name in keyof ReportedUsage]?: unknown },
): ReportedUsage | undefined {
  const usage: ReportedUsage = {
    inputTokens: tokenCount(figures.inputTokens),
    outputTokens: tokenCount(figures.outputTokens),
    cachedTokens: tokenCount(figures.cachedTokens),
    cacheWriteTokens: tokenCount(figures.cacheWriteTokens),
    reasoningTokens: tokenCount(figures.reasoningTokens),
  }
  if (typeof figures.cost === 'number' && figures.cost > 0) usage.cost = figures.cost
  return usage.inputTokens + usage.outputTokens > 0 ? usage : undefined
}
