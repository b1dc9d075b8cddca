import type { AgentOptions } from '../agent/options.js'
import { isAiSdkModel, type ModelSpec, type ServerModelSpec } from '../models/spec.js'
import { misuse } from './failure.js'
import type { AgentFlags } from './flags.js'

/** Reads `--model` and the flags that go with it. The agent's key never follows it to another server. */
export function modelFromFlags(flags: AgentFlags, own: Partial<AgentOptions>): ModelSpec {
  const { baseUrl, api, contextWindow, maxOutputTokens } = flags
  const spec = withSettings(chosenModel(flags.model, own))
  const given = Object.fromEntries(
    Object.entries({ api, contextWindow, maxOutputTokens }).filter(([, value]) => value !== undefined),
  )
  if (baseUrl === undefined) return { ...spec, ...given }
  if (!/^https?:\/\/./i.test(baseUrl) || !URL.canParse(baseUrl))
    throw misuse('--base-url must be a whole URL, such as http://localhost:8080/v1')
  if (!('id' in spec)) throw misuse("--base-url needs --model, the id of one of that server's models.")
  const apiKey = process.env.TURNWISE_API_KEY
  return { id: spec.id, baseURL: baseUrl, apiKey, contextWindow: spec.contextWindow, ...given }
}

function chosenModel(id: string | undefined, { model, models = [] }: Partial<AgentOptions>): ModelSpec {
  const listed = [model, ...models].find((spec) => (spec as ServerModelSpec | undefined)?.id === id)
  const chosen = id === undefined ? (model ?? process.env.TURNWISE_MODEL) : (listed ?? id)
  if (chosen) return chosen
  throw misuse(
    'No model was named. Add --model provider/id, or for your own server --model, --base-url and ' +
      '--context-window. For a tour that needs none, run: turnwise demo',
  )
}

function withSettings(spec: ModelSpec) {
  if (typeof spec === 'string') return { id: spec } as ServerModelSpec
  return isAiSdkModel(spec) ? { model: spec } : spec
}
