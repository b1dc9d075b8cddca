import { parseAnswer } from '../agent/answer.js'
import type { Agent } from '../agent/define-agent.js'
import { openApprovals } from '../conversation/conversation.js'
import { resultOfRecord } from '../conversation/fold.js'
import type { LogState } from '../conversation/log-state.js'
import type { RecordOf, TurnResult } from '../conversation/records.js'
import { usageSoFar, waitsForApproval } from '../conversation/standing.js'
import { NO_USAGE } from '../conversation/usage.js'

export type Ending = RecordOf<'turn.ended' | 'message.withdrawn'>

/** The log holds an answer as text. Its `output` is parsed on the way out, so it may hold more than JSON can. */
async function withOutput({ settings }: Agent, result: TurnResult): Promise<TurnResult> {
  if (!settings.output || result.status !== 'completed') return result
  const parsed = await parseAnswer(settings.output, result.text)
  return 'output' in parsed ? { ...result, output: parsed.output } : result
}

export function resultOfEnding(agent: Agent, ending: Ending): Promise<TurnResult> {
  return withOutput(
    agent,
    ending.type === 'turn.ended'
      ? resultOfRecord(ending)
      : { status: 'cancelled', text: '', usage: NO_USAGE },
  )
}

export function waitingResult({ conversation, progress: { turn } }: LogState): TurnResult | undefined {
  if (!turn || !waitsForApproval(turn)) return undefined
  return {
    status: 'waiting',
    text: conversation.answer.text,
    usage: usageSoFar(turn),
    approvals: structuredClone(openApprovals(conversation)),
  }
}

export async function latestResult(agent: Agent, state: LogState): Promise<TurnResult | undefined> {
  const { result } = state.conversation
  return waitingResult(state) ?? (result && withOutput(agent, result))
}
