import type { Kit } from '../agent/kit.js'
import { Delegation } from '../agent/subagents.js'
import { messageOf } from '../conversation/errors.js'
import type { Content, ToolCall } from '../conversation/messages.js'
import type { CallResult } from '../conversation/records.js'
import { fingerprint } from '../conversation/repeats.js'
import type { ToolOutcome } from '../machines/types.js'
import type { Journal } from '../persistence/journal.js'
import type { OutputLimit, ToolContext } from '../tools/define-tool.js'
import { noSuchTool, parseInput } from '../tools/input.js'
import { toContent } from '../tools/output.js'
import { restoreInput } from '../tools/shown-input.js'
import type { Trace } from './services.js'

export interface RunnerSetup extends Pick<ToolContext, 'sessionId' | 'meta' | 'sandbox' | 'web'> {
  journal: Journal
  trace?: Trace
  kit(): Promise<Kit>
  outputLimit(): OutputLimit
  transcript: ToolContext['log']['transcript']
  delegate(delegation: Delegation, callId: string, signal: AbortSignal): Promise<DelegationOutcome>
}

/** A subagent's result, or the entries that put its call back in line. */
export type DelegationOutcome = Pick<CallResult, 'content' | 'isError' | 'usage' | 'steps'> | ToolOutcome[]

interface Run {
  controller: AbortController
  outcome?: ToolOutcome[]
}

type Effects = Pick<CallResult, 'reads' | 'todos' | 'jobs' | 'usage' | 'steps'>

export const printOf = (call: Omit<ToolCall, 'callId'>, content: Content): string =>
  fingerprint(call.name + call.arguments + (typeof content === 'string' ? content : JSON.stringify(content)))

/** A session's running tool calls. They outlive the actor that launched them, as the machine moves on with each result. */
export class CallRunner {
  readonly #runs = new Map<string, Run>()
  #onOutcome?: () => void

  constructor(private readonly setup: RunnerSetup) {}

  /** A call that is already running is left as it is. */
  launch(callId: string): void {
    if (this.#runs.has(callId)) return
    const run: Run = { controller: new AbortController() }
    this.#runs.set(callId, run)
    const start = () => this.#run(callId, run.controller.signal)
    void (this.setup.trace?.inCall(callId, start) ?? start()).then((outcome) => {
      run.outcome = outcome
      this.#onOutcome?.()
    })
  }

  /** What is known of these calls. One that was never launched goes back in line. */
  outcomes(callIds: readonly string[]): ToolOutcome[] {
    return callIds.flatMap((callId) => {
      const run = this.#runs.get(callId)
      return run ? (run.outcome ?? []) : [{ type: 'tool.suspended', callId } as const]
    })
  }

  /** Resolves once some, or all, of these calls have an outcome. A later wait takes the place of this one. */
  until(which: 'some' | 'every', callIds: readonly string[]): Promise<void> {
    return new Promise((resolve) => {
      this.#onOutcome = () => {
        if (callIds[which]((callId) => !this.#runs.has(callId) || this.#runs.get(callId)?.outcome)) resolve()
      }
      this.#onOutcome()
    })
  }

  /** To be called once a call's outcome is in the log. */
  forget(callId: string): void {
    this.#runs.delete(callId)
  }

  abortAll(reason: Error): void {
    for (const { controller, outcome } of this.#runs.values()) if (!outcome) controller.abort(reason)
  }

  contextFor(callId: string, signal: AbortSignal): { context: ToolContext; effects: Effects } {
    const { sessionId, meta, sandbox, web, journal, outputLimit, transcript } = this.setup
    const effects: Effects = {}
    const log: ToolContext['log'] = {
      transcript,
      readHash: (path) =>
        [effects.reads ?? {}, journal.state.conversation.reads].find((reads) => Object.hasOwn(reads, path))?.[
          path
        ],
      noteRead: (path, hash) => {
        effects.reads = { ...effects.reads, [path]: hash }
      },
      jobs: () => effects.jobs ?? journal.state.conversation.jobs ?? [],
      setJobs: (ids) => {
        effects.jobs = ids
      },
      setTodos: (todos) => {
        effects.todos = todos.map(({ content, status }) => ({ content, status }))
      },
    }
    return {
      context: { signal, callId, sessionId, meta, sandbox, web, outputLimit: outputLimit(), log },
      effects,
    }
  }

  async #run(callId: string, signal: AbortSignal): Promise<ToolOutcome[]> {
    const { step } = this.setup.journal.state.conversation
    const call = step?.reply?.toolCalls?.find((planned) => planned.callId === callId) as ToolCall
    const { context, effects } = this.contextFor(callId, signal)
    const end = (content: Content, isError?: true): ToolOutcome[] => [
      { type: 'tool.ended', callId, content, isError, print: printOf(call, content), ...effects },
    ]
    try {
      const { tools } = await this.setup.kit()
      const tool = tools.get(call.name)
      if (!tool) throw noSuchTool(tools, call.name)
      const parsed = await parseInput(tool, call)
      const shown = step?.approvals.find((approval) => approval.callId === callId)?.input
      const input = shown === undefined ? parsed : restoreInput(parsed, shown)
      signal.throwIfAborted()
      const value = await tool.execute(input, context)
      if (!(value instanceof Delegation)) return end(toContent(value, context.outputLimit))

      const outcome = await this.setup.delegate(value, callId, signal)
      if (Array.isArray(outcome)) return outcome
      Object.assign(effects, { usage: outcome.usage, steps: outcome.steps })
      return end(toContent(outcome.content, context.outputLimit), outcome.isError)
    } catch (error) {
      const cause = messageOf(error) || 'The tool failed, and gave no reason.'
      return end(
        toContent(
          signal.aborted ? `The call was cancelled while it ran. ${cause}` : cause,
          context.outputLimit,
        ),
        true,
      )
    }
  }
}
