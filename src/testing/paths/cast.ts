import * as z from 'zod'
import { type Effects, effects } from '../../actors/index.js'
import { type Agent, defineAgent } from '../../agent/define-agent.js'
import type { CompactionStrategy } from '../../compaction/strategy.js'
import type { Json } from '../../conversation/messages.js'

import { ModelError } from '../../models/model.js'
import type { Tool, ToolContext } from '../../tools/define-tool.js'
import { type ScriptedModel, scriptedModel } from '../scripted-model.js'
import { calls, fails, overflows, type ScriptedCall, type Step, says } from '../scripted-model-steps.js'
import type { Cues } from './cues.js'
import {
  BACKGROUND_AT,
  CALL_KINDS,
  type CallKind,
  cutAtLatestStep,
  type Failure,
  type Reply,
  resized,
  SETTINGS,
  type SummaryWord,
  WINDOW,
} from './script.js'

/** One run of a tool. */
export interface ToolRun {
  callId: string
  name: string
  input: unknown
}

/** Calls to the user's own tools, each in the place of the driver's tool of that kind. */
export type OwnCalls = Partial<Record<CallKind, ScriptedCall>>

export interface CastSetup {
  agent: Agent
  ownCalls: OwnCalls
  cues: Cues
  onRequest(): void
  onRun(run: ToolRun, tool: Tool): void
}

const PROBE_INPUT = z.object({ n: z.number() })
const probeName = (kind: string): string => `path_${kind}`

/** The user's agent, with a model, tools and hooks that wait for the path's word. */
export function castAgent({ agent, ownCalls, cues, onRequest, onRun }: CastSetup): {
  agent: Agent
  model: ScriptedModel
} {
  let probes = 0
  const stepOf = (word: Reply | Failure, isFirst: boolean): Step => {
    if (typeof word === 'string')
      return word === 'overflow' ? overflows() : fails({ status: word === 'fatal' ? 400 : 500 })
    const { usage, cutOff, repeats } = word
    if (!word.calls)
      return says(isFirst ? 'Hello. '.repeat(1000) : 'Hello.', { usage, finish: cutOff && 'length' })
    const list = word.calls.map(
      (kind): ScriptedCall =>
        (word.calls?.length === 1 && ownCalls[kind]) || [probeName(kind), { n: repeats ? -1 : probes++ }],
    )
    return calls(list, { usage })
  }
  const model = scriptedModel(
    async ({ messages }) => {
      onRequest()
      return stepOf(await cues.wait<Reply | Failure>('callModel', {}), messages.length <= 2)
    },
    // Each summary is shorter than the one before it, so that each compaction gains something.
    { contextWindow: WINDOW, summaries: (_, index) => 'So far. '.repeat(Math.max(1, 200 - 10 * index)) },
  )

  const held = (name: string, tool: Tool): Tool => ({
    ...tool,
    async execute(input: unknown, context: ToolContext) {
      onRun({ callId: context.callId, name, input }, tool)
      const [outcome] = await Promise.allSettled([(async () => tool.execute(input, context))()])
      await cues.wait(context.callId, true, context.signal)
      if (outcome.status === 'rejected') throw outcome.reason
      return outcome.value
    },
  })
  const probeTools = Object.entries(CALL_KINDS).map(([kind, { safe, sandbox, approval }]): [string, Tool] => [
    probeName(kind),
    {
      description: `A ${kind} tool`,
      input: PROBE_INPUT,
      replay: safe ? 'safe' : 'never',
      sandbox,
      approval,
      execute: () => 'ok',
    },
  ])
  const ownTools = Object.values(ownCalls).map(([name]): [string, Tool] => [
    name,
    agent.tools.get(name) as Tool,
  ])

  const strategy: CompactionStrategy = async ({ messages, reason, summarize, signal }) => {
    const kind = await cues.wait<SummaryWord>(reason === 'background' ? 'summarize' : 'compact', 'ok', signal)
    if (kind !== 'ok') throw new ModelError({ kind, code: 'model_error', message: 'The path made it fail.' })
    return { ...cutAtLatestStep(messages), summary: await summarize(messages) }
  }

  const cast = defineAgent({
    ...agent.options,
    model,
    models: [{ ...model, id: 'other' }],
    fallback: [{ ...model, id: 'fallback' }],
    output: undefined,
    limits: SETTINGS.limits,
    retry: SETTINGS.retry,
    tools: {
      ...agent.options.tools,
      ...Object.fromEntries([...probeTools, ...ownTools].map(([name, tool]) => [name, held(name, tool)])),
    },
    compaction: {
      background: { atTokens: BACKGROUND_AT },
      strategy,
      onCompact: agent.settings.compaction.onCompact,
    },
    onModelError: async () => ((await cues.wait('askErrorHook', false)) ? 'retry' : undefined),
  })
  return { agent: cast, model }
}

/** The real effects. Those that would end at once hold their outcome until the path's word. */
export function castEffects(cues: Cues): Effects {
  const held = <Name extends 'waitUntil' | 'abortTools' | 'commit'>(name: Name) =>
    (async (services, signal, input) => {
      const output = await effects[name](services, signal, input as never)
      await cues.wait(name, true, signal)
      return output
    }) as Effects[Name]
  return {
    ...effects,
    waitUntil: held('waitUntil'),
    abortTools: held('abortTools'),
    commit: held('commit'),
    callModel(services, signal) {
      // The scripted model does not hear that its request was given up.
      signal.addEventListener('abort', () => cues.isWaiting('callModel') && cues.give('callModel'))
      return effects.callModel(services, signal, undefined)
    },
    async measure(services, signal) {
      const measurement = await effects.measure(services, signal, undefined)
      const word = await cues.wait<number | 'true size' | 'fail'>('measure', 'true size', signal)
      if (word === 'fail') throw new Error('The path made it fail.')
      return word === 'true size' ? measurement : resized(measurement, word)
    },
  }
}

/** Sorts the user's calls by what the machine makes of them. */
export async function sortOwnCalls(agent: Agent, given: Readonly<Record<string, Json>>): Promise<OwnCalls> {
  const sorted: OwnCalls = {}
  for (const [name, input] of Object.entries(given)) {
    const tool = agent.tools.get(name)
    if (!tool || agent.subagents.has(name))
      throw new Error(
        `playPath: the agent has no tool named ${name}. Its tools are ${[...agent.tools.keys()].join(', ')}.`,
      )
    const parsed = await tool.input.parseAsync(input)
    const context = {
      signal: new AbortController().signal,
      callId: 'call',
      sessionId: 'path',
      meta: {},
    } as ToolContext
    const isGuarded =
      typeof tool.approval === 'function' ? await tool.approval(parsed, context) : tool.approval
    const kind = isGuarded ? 'guarded' : tool.replay === 'safe' ? 'safe' : 'plain'
    if (sorted[kind])
      throw new Error(
        `playPath: ${sorted[kind][0]} and ${name} are both ${kind} calls, and a path has one of each kind. Play it once for each.`,
      )
    if (isGuarded && tool.replay === 'safe')
      throw new Error(`playPath: no path has a call that is both guarded and safe to replay, as ${name} is.`)
    sorted[kind] = [name, input]
  }
  return sorted
}
