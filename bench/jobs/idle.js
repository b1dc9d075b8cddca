import { setTimeout as sleep } from 'node:timers/promises'
import { createHarness } from 'turnwise'
import { tag } from '../mock/tags.js'
import { finish, job } from '../runner/job.js'
import { benchAgent, complete } from '../subjects/agent.js'

const IDLE_MS = 200
const AT_ONCE = 50

/** Collects more than once, as finalizers run between collections. */
async function heapMb() {
  for (let round = 0; round < 4; round++) {
    await sleep(IDLE_MS)
    globalThis.gc()
  }
  return process.memoryUsage().heapUsed / 2 ** 20
}

const harness = await createHarness({ agent: benchAgent(job), idleMs: IDLE_MS })
const empty = await heapMb()
let next = 0
async function useSessions() {
  while (next < job.sessions) {
    const id = `s${next++}`
    await complete(await harness.open(id), tag(id, 1))
  }
}
await Promise.all(Array.from({ length: AT_ONCE }, useSessions))
const unloaded = await heapMb()
await harness.close()
finish({ empty, unloaded })
