import { keptMessages } from '../conversation/apply-compaction.js'
import type { Message } from '../conversation/messages.js'
import type { CompactionPlan } from '../conversation/records.js'
import { type CutOptions, chooseCut } from './cut.js'
import type { CompactionStrategy } from './strategy.js'

const CLEARED = '[This result was cleared to save room. Call the tool again if you need it.]'

/** What `summarizeOldest` takes. */
export interface SummarizeOptions extends CutOptions {
  /** Writes the summary in place of the model. The earlier summary, if any, is the first message. */
  summarize?(messages: readonly Message[], options: { signal: AbortSignal }): string | Promise<string>
}

/** Replaces the oldest messages with a summary. This is the default strategy. */
export function summarizeOldest(options: SummarizeOptions = {}): CompactionStrategy {
  return async (input) => {
    const chosen = chooseCut(input, options)
    if (!chosen) return undefined
    const older = input.messages.slice(0, chosen.index)
    const summary = await (options.summarize ?? input.summarize)(older, { signal: input.signal })
    return { cut: chosen.cut, keep: chosen.keep, summary: summary ?? '' }
  }
}

/** Drops the oldest messages, with no summary and no model call. */
export function evictOldest(options: CutOptions = {}): CompactionStrategy {
  return (input) => {
    const chosen = chooseCut(input, options)
    return chosen && { cut: chosen.cut, keep: chosen.keep }
  }
}

/** Replaces all but the newest `keepRecent` tool results with a note. Results that the model has yet to read stay. */
export function clearToolResults({ keepRecent = 3 }: { keepRecent?: number } = {}): CompactionStrategy {
  return ({ messages }) => {
    const lastReply = messages.findLastIndex((message) => message.role === 'assistant')
    const results = messages.filter((message) => message.role === 'tool')
    const unread = messages.slice(lastReply + 1).filter((message) => message.role === 'tool').length
    const rewrite = results
      .slice(0, Math.max(0, results.length - Math.max(keepRecent, unread)))
      .filter(({ content }) => typeof content !== 'string' || content.length > CLEARED.length)
      .map(({ seq, callId }) => ({ seq, callId, content: CLEARED }))
    return rewrite.length > 0 ? { rewrite } : undefined
  }
}

/** Tries strategies in order, each on what the one before left, until the context fits. */
export function compose(...strategies: CompactionStrategy[]): CompactionStrategy {
  return async (input) => {
    let plan: CompactionPlan | undefined
    let { messages } = input
    for (const strategy of strategies) {
      const next = await strategy({ ...input, messages })
      if (!next) continue
      plan = mergePlans(plan, next, messages)
      messages = keptMessages(input.messages, plan)
      if (plan.summary)
        messages = [{ role: 'user', kind: 'summary', content: plan.summary, seq: 0 }, ...messages]
      if (input.count(messages) <= input.room) break
    }
    return plan
  }
}

/** One plan with the effect of `first` and then `second`, which was made for `messages`. */
export function mergePlans(
  first: CompactionPlan | undefined,
  second: CompactionPlan,
  messages: readonly Message[],
): CompactionPlan {
  const placeOf = (cut: number | undefined) => messages.findIndex(({ seq }) => seq === cut)
  const { cut, keep } = placeOf(second.cut) >= placeOf(first?.cut) ? second : (first ?? second)
  return {
    cut,
    keep,
    summary: second.summary ?? first?.summary,
    rewrite: [...(first?.rewrite ?? []), ...(second.rewrite ?? [])],
    clearArguments: second.clearArguments ?? first?.clearArguments,
  }
}
