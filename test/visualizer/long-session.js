import { createHarness, defineAgent, defineTool } from 'turnwise'
import { calls, scriptedModel } from 'turnwise/testing'
import * as z from 'zod'

const STEPS_A_TURN = 10
const RESULT = 'A line of what the tool found.\n'.repeat(66)

/** Runs the session "long" for real: turns of ten steps, each tool result 2 KB, with compactions. */
export async function storeLongSession(store, steps, maxTokens = 12_000) {
  const model = scriptedModel(
    (_request, index) => {
      // The model would otherwise keep every request.
      for (const kept of [model.requests, model.rawRequests, model.turnRequests, model.summaryRequests])
        kept.length = 0
      const step = index + 1
      return step % STEPS_A_TURN === 0 ? `Answer ${step}` : calls('look', { step }, { text: `Step ${step}` })
    },
    { checkHistory: false, countTokens: ({ messages }) => messages.length * 260 },
  )
  const look = defineTool({
    description: 'Look',
    input: z.looseObject({}),
    replay: 'safe',
    execute: () => RESULT,
  })
  const agent = defineAgent({ model, builtins: false, tools: { look }, compaction: { maxTokens } })
  const harness = await createHarness({ agent, store })
  const session = await harness.open('long')
  for (let turn = 1; turn <= steps / STEPS_A_TURN; turn++) await session.send(`Request ${turn}`)
  await session.settled()
  await harness.close()
}
