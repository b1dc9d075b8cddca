import { estimateTokenCount } from 'tokenx'
import type { ReplyStep } from './scripted-model-steps.js'

const event = (body: object) => `data: ${JSON.stringify({ object: 'chat.completion.chunk', ...body })}\n\n`
const delta = (fields: object, finish: string | null = null) =>
  event({ choices: [{ index: 0, delta: fields, finish_reason: finish }] })

/** A reply as the server-sent events of Chat Completions. */
export async function* streamReply(step: ReplyStep, inputTokens: number, signal: AbortSignal) {
  const calls = step.calls.map(([name, input = {}]) => ({
    name,
    json: typeof input === 'string' ? input : JSON.stringify(input),
  }))
  const [firstCallStart = '', ...otherCallEvents] = calls.flatMap(({ name, json }, index) => {
    const half = Math.ceil(json.length / 2)
    const start = {
      index,
      id: `call_${index}`,
      type: 'function',
      function: { name, arguments: json.slice(0, half) },
    }
    const end = { index, function: { arguments: json.slice(half) } }
    return [delta({ tool_calls: [start] }), delta({ tool_calls: [end] })]
  })

  yield delta({ role: 'assistant', reasoning_content: step.reasoning }) +
    step.text.map((content) => delta({ content })).join('') +
    firstCallStart
  await step.during?.pass(signal)
  if (step.cut || signal.aborted) return

  const output = [step.reasoning ?? '', ...step.text, ...calls.map(({ name, json }) => name + json)].join('')
  const usage = { inputTokens, outputTokens: estimateTokenCount(output), ...step.usage }
  const usageEvent = event({
    choices: [],
    usage: {
      prompt_tokens: usage.inputTokens,
      completion_tokens: usage.outputTokens,
      prompt_tokens_details: { cached_tokens: usage.cachedTokens ?? 0 },
      completion_tokens_details: { reasoning_tokens: usage.reasoningTokens ?? 0 },
    },
  })
  const finish = delta({}, step.finish ?? (calls.length > 0 ? 'tool_calls' : 'stop'))
  yield `${otherCallEvents.join('')}${finish}${step.usage === false ? '' : usageEvent}data: [DONE]\n\n`
}
