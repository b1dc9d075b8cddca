import { EventEmitter } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { calls, fails, says, scriptedModel } from 'turnwise/testing'

const FAILURES = [
  fails({ status: 500 }),
  fails({ status: 503, body: '<html>Service Unavailable</html>' }),
  fails({ status: 429, headers: { 'retry-after-ms': '5' } }),
  says('This reply breaks off', { cut: true }),
  calls('never', { n: -1 }, { cut: true }),
]

export const NAMES_A_FAILURE = /answered (500|503|429)|the stream ended before the reply did/

const countTokens = ({ messages }) =>
  messages.reduce(
    (sum, { content, tool_calls = [] }) => sum + 20 * tool_calls.length + ((content?.length ?? 0) >> 2),
    200,
  )

/** A model that rejects an invalid history or a full window. Agents reach it from other processes. */
export async function startModel(random, reply, { contextWindow = 8000, summaryMs = 0 } = {}) {
  const model = Object.assign(new EventEmitter(), {
    failureRate: 0,
    requests: 0,
    failures: 0,
    read: new Set(),
  })

  function answer(step) {
    // The scripted model would otherwise keep every request.
    for (const kept of ['requests', 'rawRequests', 'requestHeaders', 'turnRequests', 'summaryRequests']) {
      scripted[kept].length = 0
    }
    model.requests++
    model.emit('request')
    if (!random.chance(model.failureRate)) return step()
    model.failures++
    return random.pick(FAILURES)
  }
  function turn({ messages }) {
    for (const { role, content } of messages) if (role === 'user') model.read.add(content)
    return answer(reply)
  }
  const summaries = () => answer(() => sleep(random.below(summaryMs), 'A summary of the work so far.'))

  const scripted = scriptedModel(turn, { contextWindow, enforceWindow: true, countTokens, summaries })
  const { spec, close } = await scripted.listen()
  const invalid = () => scripted.rejections.filter((reason) => !reason.includes('maximum context length'))
  return Object.assign(model, { spec, close, invalid })
}

/** Ends the turn, or makes up to four calls at once. Each call's `n` is its own. */
export function mixedReplies(random) {
  let n = 0
  const call = () => [random.pick(['never', 'never', 'never', 'safe', 'safe', 'safe', 'guarded']), { n: ++n }]
  return () =>
    random.chance(0.3) ? says(['All ', 'done.']) : calls(Array.from({ length: 1 + random.below(4) }, call))
}
