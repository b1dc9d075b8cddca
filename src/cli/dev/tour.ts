import { setTimeout as sleep } from 'node:timers/promises'
import { defineAgent } from '../../agent/define-agent.js'
import { createHarness, type HarnessOptions } from '../../harness/create-harness.js'
import type { Harness } from '../../harness/types.js'
import type { ServerModelSpec } from '../../models/spec.js'
import { scriptedModel } from '../../testing/scripted-model.js'
import { printError } from '../failure.js'
import { answer, REQUESTS, summarize } from './tour-script.js'
import { tourTools } from './tour-tools.js'

const PAUSE_MS = 1500
const FIRST_BYTE_MS = 400
const WORD_MS = 35

/** A harness with a scripted model and made-up tools. It lives in memory. */
export async function createTour(
  options: Partial<HarnessOptions>,
): Promise<{ harness: Harness; play(): void }> {
  const model = scriptedModel(answer(), { id: 'scripted-tour', contextWindow: 32_000, summaries: summarize })
  const agent = defineAgent({
    model: atReadingPace(model),
    instructions: 'You look after the checkout service.',
    builtins: false,
    tools: tourTools,
    compaction: { maxTokens: 5000, background: { atTokens: 2500 } },
  })
  const harness = await createHarness({ ...options, agent, store: ':memory:' })
  const session = await harness.open('tour')

  async function sendRequests(): Promise<void> {
    const events = session.events()[Symbol.asyncIterator]()
    for (const request of REQUESTS) {
      await sleep(PAUSE_MS)
      const { id } = await session.submit(request)
      // `send` would resolve as soon as the turn waits for the visitor's approval.
      for (let next = await events.next(); !next.done; next = await events.next()) {
        if (next.value.type === 'turn.ended' && next.value.turnId === id) break
      }
    }
    await events.return?.()
  }

  let hasPlayed = false
  function play(): void {
    if (!hasPlayed) sendRequests().catch((error) => error.code === 'closed' || printError(error))
    hasPlayed = true
  }
  return { harness, play }
}

/** A scripted reply comes all at once, which leaves nothing to watch. */
function atReadingPace(model: ServerModelSpec): ServerModelSpec {
  async function* slowly(response: Response) {
    for (const event of (await response.text()).split(/(?<=\n\n)/)) yield sleep(WORD_MS, Buffer.from(event))
  }
  return {
    ...model,
    async fetch(url, init) {
      await sleep(FIRST_BYTE_MS)
      const response = (await model.fetch?.(url, init)) as Response
      return new Response(slowly(response), response)
    },
  }
}
