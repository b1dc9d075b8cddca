import { budgetOf } from '../compaction/budget.js'
import { countRequest } from '../compaction/count.js'
import { isRequest, summaryAllowance } from '../compaction/cut.js'
import { estimateMessages, estimatePrompt } from '../compaction/estimate.js'
import { makePlan } from '../compaction/plan.js'
import { roomFor } from '../compaction/room.js'
import { summarizeOldest } from '../compaction/strategies.js'
import type { CompactionInput } from '../compaction/strategy.js'
import { type Summarizer, summarizeMessages } from '../compaction/summarizer.js'
import { applyCompaction } from '../conversation/apply-compaction.js'
import { messageOf } from '../conversation/errors.js'
import { lend } from '../conversation/messages.js'
import { modelKey } from '../conversation/model-ref.js'
import type { CompactionReason } from '../conversation/records.js'
import { addUsage, NO_USAGE } from '../conversation/usage.js'
import type { CompactionOutcome } from '../machines/types.js'
import { ModelError } from '../models/model.js'
import { usageOf } from './estimated-usage.js'
import { attemptWith, failureOf } from './failed-attempt.js'
import { activeModel, type Effect, type Services } from './services.js'

/** A tokenizer of single bytes counts about this many times the estimate, and none counts more. */
const MOST_TOKENIZER_SCALE = 5
const NOTHING_TO_CUT = 'There is nothing to cut: the context holds only what must be kept.'

/** Compacts while the turn waits. A failure is part of its outcome. */
export const compact: Effect<'compact'> = (services, signal, { reason }) =>
  runCompaction(services, signal, reason)

/** Makes a summary beside the turn. It is applied later, so it is given as a plan. */
export const summarize: Effect<'summarize'> = async (services, signal) => {
  const { setback: _, ...outcome } = await runCompaction(services, signal, 'background')
  return outcome.plan ? { type: 'summary.ready', plan: outcome.plan, usage: outcome.usage } : outcome
}

async function runCompaction(
  services: Services,
  signal: AbortSignal,
  reason: CompactionReason,
): Promise<CompactionOutcome> {
  const { conversation } = services.journal.state
  await services.journal.committed(signal)
  const outcome: CompactionOutcome = { type: 'compaction.ended', reason, tokensBefore: 0, tokensAfter: 0 }
  let fits = true
  let turnModel: string | undefined
  try {
    const { compaction } = services.agent.settings
    const { prompt } = await services.kit()
    const model = activeModel(services)
    const budget = budgetOf(compaction, model.ref, conversation.learnedWindow)
    const { window, limit } = budget
    const { tokens, atMost } = await countRequest(compaction.countTokens, prompt, conversation, model.ref)
    outcome.tokensBefore = outcome.tokensAfter = tokens
    fits = tokens <= window

    const fixed = estimatePrompt(prompt)
    const estimated = estimateMessages(conversation.messages)
    const scale = Math.max(1, (tokens - fixed) / (estimated || 1))
    const { room, most } = roomFor(reason, budget, { fixed, held: estimated * scale })
    if (room <= 0) {
      const error = `The instructions and tools alone take about ${fixed} tokens, so no compaction can reach the limit of ${limit}. Shorten them, or raise the limit.`
      return { ...outcome, error, futile: true }
    }

    // The turn is about to fail, and a summary would cost the history for nothing.
    const request = estimateMessages(conversation.messages.slice(-1).filter(isRequest))
    if (reason === 'threshold' && typeof compaction.countTokens !== 'function' && fixed + request > window)
      return { ...outcome, error: 'The latest message alone does not fit the window.' }

    const { summaryModel } = services.agent
    if (!summaryModel) turnModel = modelKey(model.ref)
    const summarizer: Summarizer = {
      model: services.trace?.model(summaryModel ?? model, reason) ?? summaryModel ?? model,
      window: summaryModel?.ref.contextWindow ?? window,
      prompt: summaryModel ? undefined : prompt,
      counted: reason === 'overflow' ? undefined : { messages: conversation.messages, atMost },
      scale: Math.min(scale, MOST_TOKENIZER_SCALE),
      summaryTokens: Math.min(summaryAllowance(room), (summaryModel?.ref.contextWindow ?? window) / 8),
      signal,
      onReply: (request, reply) => {
        outcome.usage = addUsage(
          outcome.usage ?? NO_USAGE,
          usageOf(services, summaryModel ?? model, request, reply),
        )
      },
    }
    const input: CompactionInput = {
      messages: lend(conversation.messages),
      reason,
      room,
      signal,
      count: (messages) => estimateMessages(messages) * scale,
      summarize: (messages) => summarizeMessages(summarizer, messages),
    }
    const plan = await makePlan(compaction.strategy ?? summarizeOldest(), input, conversation, most)
    if (!plan) return { ...outcome, error: NOTHING_TO_CUT }
    const latest = services.journal.state.conversation
    if (
      reason !== 'background' &&
      conversation.messages.some((message, index) => latest.messages[index] !== message)
    )
      return { ...outcome, stale: true }

    const after = applyCompaction(conversation, plan, 0)
    const { tokens: tokensAfter } = await countRequest(compaction.countTokens, prompt, after, model.ref)
    const gains =
      reason === 'overflow' || tokensAfter < tokens || estimateMessages(after.messages) < estimated
    if (!gains)
      return { ...outcome, error: 'The summary is no shorter than what it would replace.', futile: true }
    const cutLater = estimateMessages(after.messages.filter(({ role }) => role !== 'user'))
    return { ...outcome, plan, tokensAfter, futile: tokensAfter - cutLater > limit || undefined }
  } catch (error) {
    const setback = {
      ...attemptWith(failureOf(error)),
      fits,
      model: error instanceof ModelError ? turnModel : undefined,
    }
    return {
      ...outcome,
      setback,
      threw: true,
      error: messageOf(error) || 'The strategy failed, and gave no reason.',
    }
  }
}
