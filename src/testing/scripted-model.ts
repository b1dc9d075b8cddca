import { messageOf } from '../conversation/errors.js'
import type { ServerModelSpec } from '../models/spec.js'
import { countRequestTokens, historyFault, isSummaryRequest } from './scripted-model-history.js'
import { asFetch, type Responder, type ScriptedAnswer, serve } from './scripted-model-server.js'
import { type ScriptedRequest, type Step, says } from './scripted-model-steps.js'
import { streamReply } from './scripted-model-stream.js'

/** The answers in order, or a function that gives each. */
export type Script = readonly Step[] | ((request: ScriptedRequest, index: number) => Step | Promise<Step>)

/** The second argument of `scriptedModel`. */
export interface ScriptedModelOptions
  extends Pick<ServerModelSpec, 'maxOutputTokens' | 'price' | 'timeouts'> {
  /** Default: `'scripted'`. */
  id?: string
  /** The window that the agent is told. Default: 200,000. */
  contextWindow?: number
  /** Answers with an overflow when input and output cap pass `contextWindow`, or pass this number. */
  enforceWindow?: boolean | number
  /** Answers 400 to a history that providers reject. `'strict'` also rejects a user message after a result. Default: true. */
  checkHistory?: boolean | 'strict'
  /** Answers requests for a summary, which use up no step of the script. `false` leaves them to the script. */
  summaries?: Script | false
  /** Counts a request's input, for usage and for the window. */
  countTokens?: (request: ScriptedRequest) => number
}

/** A model that follows a script. Pass it as an agent's `model`, or call `listen`. */
export interface ScriptedModel extends ServerModelSpec {
  /** Every request's body, in order, summaries and rejected ones included. */
  readonly requests: ScriptedRequest[]
  /** The same, as the text that was sent. */
  readonly rawRequests: string[]
  /** Each request's headers. */
  readonly requestHeaders: Record<string, string>[]
  /** Those of `requests` that ask for a summary. */
  readonly summaryRequests: ScriptedRequest[]
  /** The others. */
  readonly turnRequests: ScriptedRequest[]
  /** Why requests were turned down outside the script: a bad history, a full window, or no step left. */
  readonly rejections: string[]
  /** Serves the same script on loopback. `spec` is plain JSON, so another process can use it. */
  listen(port?: number): Promise<{ url: string; spec: ServerModelSpec; close(): Promise<void> }>
}

/** Makes a model for tests. It speaks Chat Completions, so requests go through the real client. */
export function scriptedModel(script: Script, options: ScriptedModelOptions = {}): ScriptedModel {
  const {
    enforceWindow = false,
    checkHistory = true,
    summaries = (_request, index) => `Summary ${index + 1} of the earlier conversation.`,
    countTokens = countRequestTokens,
    ...settings
  } = options
  const spec = {
    ...settings,
    id: settings.id ?? 'scripted',
    contextWindow: settings.contextWindow ?? 200_000,
  }
  const window = enforceWindow === true ? spec.contextWindow : enforceWindow || Number.POSITIVE_INFINITY
  const nextStep = player(script)
  const nextSummary = summaries ? player(summaries) : nextStep
  const seen: Omit<ScriptedModel, keyof ServerModelSpec | 'listen'> = {
    requests: [],
    rawRequests: [],
    requestHeaders: [],
    summaryRequests: [],
    turnRequests: [],
    rejections: [],
  }
  const reject = (message: string, code?: string) => {
    seen.rejections.push(message)
    return errorAnswer(400, { error: { message, code } })
  }

  const respond: Responder = async (raw, headers, signal) => {
    const request: ScriptedRequest = JSON.parse(raw)
    const isSummary = isSummaryRequest(request)
    seen.requests.push(request)
    seen.rawRequests.push(raw)
    seen.requestHeaders.push(headers)
    seen[isSummary ? 'summaryRequests' : 'turnRequests'].push(request)

    const fault = checkHistory && historyFault(request.messages, checkHistory === 'strict')
    if (fault) return reject(`Invalid history: ${fault}.`)
    const input = countTokens(request)
    const cap = request.max_tokens ?? 0
    if (input + cap > window) {
      const asked = `${input + cap} tokens (${input} in the messages, ${cap} in the completion)`
      return reject(
        `This model's maximum context length is ${window} tokens. You requested ${asked}.`,
        OVERFLOW,
      )
    }
    try {
      return await play(await (isSummary ? nextSummary : nextStep)(request), input, signal)
    } catch (error) {
      return reject(messageOf(error))
    }
  }

  const listen: ScriptedModel['listen'] = async (port = 0) => {
    const server = await serve(respond, port)
    return { ...server, spec: { ...spec, baseURL: server.url } }
  }
  // Only the spec's own fields are enumerable, so the model can be checked and spread like any other.
  const model = { ...spec, baseURL: 'http://scripted.invalid/v1', fetch: asFetch(respond) }
  for (const [name, value] of Object.entries({ ...seen, listen }))
    Object.defineProperty(model, name, { value })
  return model as ServerModelSpec as ScriptedModel
}

const OVERFLOW = 'context_length_exceeded'

function player(script: Script) {
  let count = 0
  return async (request: ScriptedRequest): Promise<Step> => {
    const index = count++
    const step = typeof script === 'function' ? await script(request, index) : script[index]
    if (step === undefined) throw new Error(`The script has no step ${index + 1}.`)
    return step
  }
}

async function play(step: Step, inputTokens: number, signal: AbortSignal): Promise<ScriptedAnswer> {
  if (typeof step === 'string') return play(says(step), inputTokens, signal)
  await step.before?.pass(signal)
  if (step.type === 'reply') {
    const headers = { 'content-type': 'text/event-stream' }
    return { status: 200, headers, body: streamReply(step, inputTokens, signal) }
  }
  if (step.type === 'overflow') {
    return errorAnswer(400, { error: { code: OVERFLOW, message: 'The input exceeds the context window.' } })
  }
  return errorAnswer(
    step.status ?? 500,
    step.body ?? { error: { message: 'A scripted failure.' } },
    step.headers,
  )
}

const errorAnswer = (status: number, body: unknown, headers = {}): ScriptedAnswer => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: [typeof body === 'string' ? body : JSON.stringify(body)],
})
