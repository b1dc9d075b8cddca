import { randomUUID } from 'node:crypto'
import { clipMiddle } from '../conversation/clip.js'
import { messageOf } from '../conversation/errors.js'
import type { PlannedCall } from '../conversation/records.js'
import type { ReplyOutput } from '../machines/types.js'
import type { ModelReply } from '../models/model.js'
import type { Tool } from '../tools/define-tool.js'
import { noSuchTool, parseInput } from '../tools/input.js'
import { showInput } from '../tools/shown-input.js'
import { type CallRunner, printOf } from './call-runner.js'

type Holds = ReplyOutput['holds']

const CUT_OFF =
  'This call was cut off by the output limit, and did not run. Make it again with less in it, in several calls if need be.'
/** Providers refuse a history with any other name in it. */
const VALID_NAME = /^[\w-]{1,64}$/

/** Gives a reply's calls their ids, and finds those that cannot run or need approval. */
export async function planCalls(
  { calls, cutOff }: ModelReply,
  tools: ReadonlyMap<string, Tool>,
  runner: CallRunner,
  signal: AbortSignal,
): Promise<{ toolCalls?: PlannedCall[]; holds: Holds }> {
  const toolCalls: PlannedCall[] = []
  const holds: Holds = []
  for (const [index, asked] of calls.entries()) {
    const tool = tools.get(asked.name)
    const callId = `call_${randomUUID().replaceAll('-', '').slice(8)}`
    const call: PlannedCall = {
      callId,
      name: VALID_NAME.test(asked.name) ? asked.name : 'invalid_name',
      arguments: '{}',
    }
    if (tool?.sandbox) call.sandbox = true
    if (tool?.replay === 'safe') call.safe = true
    toolCalls.push(call)
    try {
      if (cutOff && index === calls.length - 1) throw new Error(CUT_OFF)
      call.arguments = checkArguments(asked.arguments)
      // A tool that is missing now could be there after a restart, and would then run unapproved.
      if (!tool) throw noSuchTool(tools, call.name)
      if (!tool.approval) continue
      const input = await parseInput(tool, call)
      const needsApproval =
        tool.approval === true || (await tool.approval(input, runner.contextFor(callId, signal).context))
      if (needsApproval)
        holds.push({
          type: 'approval.requested',
          callId,
          name: call.name,
          input: showInput(input),
        })
    } catch (error) {
      const content = messageOf(error) || 'The call failed.'
      holds.push({ type: 'tool.ended', callId, content, isError: true, print: printOf(asked, content) })
    }
  }
  return { toolCalls: toolCalls.length > 0 ? toolCalls : undefined, holds }
}

function checkArguments(text: string): string {
  if (text.trim() === '') return '{}'
  try {
    const value = JSON.parse(text)
    if (Array.isArray(value) || typeof value !== 'object' || value === null)
      throw new Error('it is no object')
    return text
  } catch (error) {
    throw new Error(
      `The arguments are not a valid JSON object (${messageOf(error)}), so the call did not run. Send it again with valid JSON. You sent: ${clipMiddle(text, 500, 'It was long.')}`,
    )
  }
}
