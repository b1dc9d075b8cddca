import { parseAnswer } from '../agent/answer.js'
import { isBelievable, wasTruncated } from '../compaction/count.js'
import { estimatePrompt } from '../compaction/estimate.js'
import { CONTEXT_OVERFLOW_CODE } from '../conversation/errors.js'
import type { Message } from '../conversation/messages.js'
import { modelKey } from '../conversation/model-ref.js'
import { totalTokens } from '../conversation/usage.js'
import type { ReplyOutput } from '../machines/types.js'
import { type Model, ModelError, type ModelReply } from '../models/model.js'
import { usageOf } from './estimated-usage.js'
import { attemptWith, failureOf } from './failed-attempt.js'
import { planCalls } from './plan-calls.js'
import { activeModel, type Effect, type Services } from './services.js'

const CUT_OFF: ReplyOutput['flaw'] = {
  error: {
    code: 'model_error',
    message: "The reply was cut off by the output limit, again and again. Raise the model's maxOutputTokens.",
  },
  correction:
    'Your reply was cut off by the output limit. Go on from exactly where it stopped, and repeat nothing.',
}

/** Makes one attempt at the next reply, and streams its text. */
export const callModel: Effect<'callModel'> = async (services, signal) => {
  const { journal, agent, publish } = services
  await journal.committed(signal)
  let model: Model | undefined
  try {
    model = activeModel(services)
    const { prompt, tools } = await services.kit()
    const { conversation, progress } = journal.state
    const size = progress.turn?.call.size
    const outputCap = progress.turn?.outputCap ?? model.maxOutputTokens
    const maxOutputTokens = outputCap && Math.min(outputCap, size?.room ?? outputCap)
    const guessedWindow = model.windowIsAssumed ? windowBelow(size?.tokens ?? 0) : undefined
    const configuredWindow = model.ref.contextWindow
    const request = { ...prompt, messages: conversation.messages, maxOutputTokens }
    let offset = 0
    const reply = await (services.trace?.model(model) ?? model)
      .call(request, {
        signal,
        onText: (text) => {
          if (!signal.aborted) publish({ type: 'text.delta', text, offset })
          offset += text.length
        },
        onReasoning: (text) => signal.aborted || publish({ type: 'reasoning.delta', text }),
      })
      .catch((error) =>
        Promise.reject(withPlausibleWindow(error, estimatePrompt(prompt), guessedWindow, configuredWindow)),
      )
    refuseTruncatedInput(model, reply, conversation.messages)

    const { toolCalls, holds } = await planCalls(reply, tools, services.calls, signal)
    const { text, usage, providerState, cutOff } = reply
    const counts = agent.settings.compaction.countTokens === 'usage' && isBelievable(usage, size?.tokens ?? 0)
    const tokens = counts ? totalTokens(usage) : undefined
    return {
      reply: {
        type: 'reply.ended',
        model: modelKey(model.ref),
        text,
        toolCalls,
        providerState,
        usage: usageOf(services, model, request, reply),
        tokens,
        cutOff: cutOff || undefined,
      },
      holds,
      flaw: toolCalls ? undefined : await findFlaw(services, reply),
    }
  } catch (error) {
    throw { ...attemptWith(failureOf(error)), model: model && modelKey(model.ref) }
  }
}

/** A stated window that could not hold the instructions is not one to plan by. */
function withPlausibleWindow(
  error: unknown,
  promptTokens: number,
  guess: number | undefined,
  configuredWindow: number,
): unknown {
  if (!(error instanceof ModelError) || error.failure.kind !== 'overflow') return error
  const { window = guess } = error.failure
  return new ModelError({
    ...error.failure,
    configuredWindow,
    window: window && window > promptTokens ? window : undefined,
  })
}

/** No hosted model has a smaller window. */
const SMALLEST_GUESS = 4000

/** What an assumed window becomes if a request of this size overflows, and the server names no figure. */
const windowBelow = (tokens: number) => (tokens > SMALLEST_GUESS ? Math.floor(tokens * 0.9) : undefined)

function refuseTruncatedInput(
  { provider, ref }: Model,
  { usage }: ModelReply,
  messages: readonly Message[],
): void {
  if (!['custom', 'ollama'].includes(provider) || !wasTruncated(usage, messages)) return
  const message = `The server of ${ref.id} read only ${usage?.inputTokens} tokens of a far longer request, and dropped the rest. Set contextWindow to the size that the server runs with.`
  throw new ModelError({ kind: 'overflow', code: CONTEXT_OVERFLOW_CODE, message })
}

async function findFlaw(
  { agent, journal }: Services,
  { text, cutOff }: ModelReply,
): Promise<ReplyOutput['flaw']> {
  if (cutOff) return CUT_OFF
  if (!agent.settings.output) return undefined
  const { answer } = journal.state.conversation
  const parsed = await parseAnswer(agent.settings.output, answer.cutOff ? answer.text + text : text)
  if ('output' in parsed) return undefined
  return {
    error: {
      code: 'invalid_output',
      message: `The model's answer does not match the output schema: ${parsed.fault}`,
    },
    correction: `Your answer does not match the schema:\n${parsed.fault}\nReply with the corrected JSON alone.`,
  }
}
