import { estimateMessages, estimatePrompt, estimateText } from '../compaction/estimate.js'
import { NO_USAGE, type Usage } from '../conversation/usage.js'
import type { Model, ModelReply, ModelRequest } from '../models/model.js'
import type { Services } from './services.js'

/** A call's usage. Where the server reports none and the agent has a limit on tokens or cost, it is an estimate. */
export function usageOf(
  { agent }: Services,
  model: Model,
  request: ModelRequest,
  reply: ModelReply,
): Usage | undefined {
  const { tokens, cost } = agent.settings.limits
  if (reply.usage || (tokens === undefined && cost === undefined)) return reply.usage
  const inputTokens = estimatePrompt(request) + estimateMessages(request.messages)
  const outputTokens = estimateText(reply.text + reply.calls.map((call) => call.arguments).join(''))
  const usage = { ...NO_USAGE, inputTokens, outputTokens }
  return { ...usage, cost: model.costOf(usage) }
}
