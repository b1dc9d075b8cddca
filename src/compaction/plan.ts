import { applyCompaction } from '../conversation/apply-compaction.js'
import type { Conversation } from '../conversation/conversation.js'
import type { CompactionPlan } from '../conversation/records.js'
import { findHistoryFault } from '../conversation/validity.js'
import { clearArguments, clipResults } from './clip-results.js'
import { mergePlans } from './strategies.js'
import type { CompactionInput, CompactionStrategy } from './strategy.js'

/** Runs a strategy, refuses a plan that would do harm, and clips tool calls if it leaves more than `mostTokens`. */
export async function makePlan(
  strategy: CompactionStrategy,
  input: CompactionInput,
  conversation: Conversation,
  mostTokens: number,
): Promise<CompactionPlan | undefined> {
  let plan = await strategy(input)
  if (plan) checkPlan(plan, conversation)
  // Nothing is clipped in the background, where the model may not have read it yet.
  if (input.reason === 'background') return plan
  for (const clip of [clearArguments, clipResults]) {
    const { messages } = plan ? applyCompaction(conversation, plan, 0) : conversation
    const clips = clip({ messages, count: input.count, room: mostTokens })
    if (clips) plan = mergePlans(plan, clips, messages)
  }
  return plan
}

function checkPlan(plan: CompactionPlan, conversation: Conversation): void {
  if (plan.summary !== undefined && (typeof plan.summary !== 'string' || plan.summary.trim() === ''))
    throw new Error('The summary was empty.')
  if (plan.cut !== undefined && !conversation.messages.some(({ seq }) => seq === plan.cut))
    throw new Error(`The strategy cut at ${plan.cut}, which is not the seq of a message in the context.`)
  const fault = findHistoryFault(applyCompaction(conversation, plan, 0).messages)
  if (fault) throw new Error(`The strategy gave an invalid history: ${fault}.`)
}
