import * as z from 'zod'
import { applyCompaction } from '../conversation/apply-compaction.js'
import type { Conversation } from '../conversation/conversation.js'
import type { CompactionPlan } from '../conversation/records.js'
import { findHistoryFault } from '../conversation/validity.js'
import { clearArguments, clipResults } from './clip-results.js'
import { mergePlans } from './strategies.js'
import type { CompactionInput, CompactionStrategy } from './strategy.js'

/** All that the log keeps of a plan. */
export const planSchema: z.ZodType<CompactionPlan> = z.lazy(() =>
  z.object({
    cut: z.int().optional(),
    keep: z.array(z.int()).optional(),
    summary: z.string().optional(),
    rewrite: z
      .array(z.object({ seq: z.int(), callId: z.string().optional(), content: z.string() }))
      .optional(),
    clearArguments: z.array(z.int()).optional(),
  }),
)

/** Runs a strategy, refuses a plan that would do harm, and clips tool calls if it leaves more than `mostTokens`. */
export async function makePlan(
  strategy: CompactionStrategy,
  input: CompactionInput,
  conversation: Conversation,
  mostTokens: number,
): Promise<CompactionPlan | undefined> {
  const given = await strategy(input)
  let plan = given ? checkPlan(given, conversation) : undefined
  // Nothing is clipped in the background, where the model may not have read it yet.
  if (input.reason === 'background') return plan
  for (const clip of [clearArguments, clipResults]) {
    const { messages } = plan ? applyCompaction(conversation, plan, 0) : conversation
    const clips = clip({ messages, count: input.count, room: mostTokens })
    if (clips) plan = mergePlans(plan, clips, messages)
  }
  return plan
}

function checkPlan(given: unknown, conversation: Conversation): CompactionPlan {
  const { data: plan, error } = planSchema.safeParse(given)
  if (error) throw new Error(`The strategy's plan is malformed: ${z.prettifyError(error)}`)
  if (plan.summary?.trim() === '') throw new Error('The summary was empty.')
  if (plan.cut !== undefined && !conversation.messages.some(({ seq }) => seq === plan.cut))
    throw new Error(`The strategy cut at ${plan.cut}, which is not the seq of a message in the context.`)
  const fault = findHistoryFault(applyCompaction(conversation, plan, 0).messages)
  if (fault) throw new Error(`The strategy gave an invalid history: ${fault}.`)
  return plan
}
