import type { Agent } from '../agent/define-agent.js'
import { isAiSdkModel, type ModelSpec } from '../models/spec.js'
import { misuse } from './failure.js'
import type { AgentFlags } from './flags.js'

/** Reads `--model` and the flags that go with it. The agent's key never follows it to another server. */
export function modelFromFlags(flags: AgentFlags, agent?: Agent): ModelSpec {
  const { baseUrl, api, contextWindow, maxOutputTokens } = flags
  const id = flags.model ?? agent?.model.ref.id ?? process.env.TURNWISE_MODEL
  if (!id) {
    throw misuse(
      'No model was named. Add --model provider/id, or for your own server --model, --base-url and ' +
        '--context-window. For a tour that needs none, run: turnwise demo',
    )
  }
  const given = Object.fromEntries(
    Object.entries({ api, contextWindow, maxOutputTokens }).filter(([, value]) => value !== undefined),
  )
  const listed = [agent?.model, ...(agent?.models ?? [])].findIndex((model) => model?.ref.id === id)
  const spec = [agent?.settings.model, ...(agent?.settings.models ?? [])][listed] ?? id
  if (baseUrl !== undefined) {
    if (!/^https?:\/\/./i.test(baseUrl) || !URL.canParse(baseUrl))
      throw misuse('--base-url must be a whole URL, such as http://localhost:8080/v1')
    const ownWindow = listed === 0 ? agent?.model.ref.contextWindow : undefined
    return { id, baseURL: baseUrl, apiKey: process.env.TURNWISE_API_KEY, contextWindow: ownWindow, ...given }
  }
  if (typeof spec === 'string') return { id: spec, ...given }
  return isAiSdkModel(spec) ? { model: spec, ...given } : { ...spec, ...given }
}
