import { budgetOf } from '../compaction/budget.js'
import { countRequest } from '../compaction/count.js'
import { estimateMessages, estimatePrompt, type Prompt } from '../compaction/estimate.js'
import { applyCompaction, isOvertaken } from '../conversation/apply-compaction.js'
import type { Conversation } from '../conversation/conversation.js'
import { CONTEXT_OVERFLOW_CODE, type TurnError } from '../conversation/errors.js'
import { modelKey } from '../conversation/model-ref.js'
import type { Measurement } from '../machines/types.js'
import { activeModel, type Effect } from './services.js'

/** Even a request that seems to fill the window asks for this much, as its size is only an estimate. */
const LEAST_ROOM = 16

/** Finds the size of the next request, and what a ready summary would make of it. */
export const measure: Effect<'measure'> = async (services, signal) => {
  const { compaction } = services.agent.settings
  const { prompt } = await services.kit()
  signal.throwIfAborted()
  const { conversation } = services.journal.state
  const { ref } = activeModel(services)
  const count = (state: Conversation) => countRequest(compaction.countTokens, prompt, state, ref)
  const budget = budgetOf(compaction, ref, conversation.learnedWindow)
  const { tokens, atMost } = await count(conversation)

  const measurement: Measurement = {
    ...budget,
    tokens,
    room: Math.max(LEAST_ROOM, budget.window - atMost),
    model: modelKey(services.turnModel().ref),
    hasPast: hasPast(conversation),
  }
  if (tokens > budget.window) measurement.misfit = explainMisfit(conversation, prompt, tokens, budget.window)
  const plan = conversation.background?.plan
  if (plan) {
    const stale = !!conversation.background?.stale || isOvertaken(conversation, plan)
    measurement.summary = { stale, tokensAfter: (await count(applyCompaction(conversation, plan, 0))).tokens }
  }
  return measurement
}

function hasPast({ messages }: Conversation): boolean {
  const latestStep = messages.findLastIndex((message) => message.role !== 'tool')
  return latestStep > 1 || (latestStep === 1 && messages[1]?.role === 'user')
}

function explainMisfit(
  { messages, compactionError }: Conversation,
  prompt: Prompt,
  tokens: number,
  window: number,
): TurnError {
  const fixed = estimatePrompt(prompt)
  const unanswered = messages.slice(messages.findLastIndex((message) => message.role !== 'user') + 1)
  const asked = estimateMessages(
    unanswered.filter((message) => message.role === 'user' && message.kind !== 'summary'),
  )
  if (fixed < window && fixed + asked > window) {
    const message = `The message has about ${asked} tokens, and the window of ${window} has room for ${window - fixed}. Shorten it, put it in a file, or use a model with a larger window.`
    return { code: CONTEXT_OVERFLOW_CODE, message }
  }
  const message = `The request has about ${tokens} tokens, the window holds ${window}, and compaction did not make it fit.`
  return {
    code: 'compaction_failed',
    message: `${message} ${compactionError ?? 'Use a model with a larger window.'}`,
  }
}
