import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { createHarness, defineAgent, defineTool } from 'turnwise'
import * as z from 'zod'

const { model, folder, steps } = JSON.parse(process.argv[2])
const counts = { steps: 0, compactions: 0 }
const work = defineTool({
  description: 'Gives 2 KB',
  input: z.object({ n: z.number() }),
  execute: () => `${++counts.steps} ${'the '.repeat(512)}`,
})
const compaction = {
  background: true,
  onCompact: ({ error, stale }) => !error && !stale && counts.compactions++,
}
// Turns end at random, and one in some thousands is longer than the default limit.
const agent = defineAgent({ model, compaction, builtins: false, tools: { work }, limits: { steps } })
const harness = await createHarness({ agent, store: join(folder, 'sessions.db') })
const session = await harness.open('long')
session.events$.subscribe(() => {})

const megabytes = (bytes) => Math.round(bytes / 2 ** 20 / 0.1) / 10
for (let tenth = 1; tenth <= 10; tenth++) {
  const before = { cpu: process.cpuUsage(), at: performance.now(), steps: counts.steps }
  while (counts.steps < (steps * tenth) / 10) {
    const { status, error } = await session.send(`Go on from step ${counts.steps}.`)
    assert.equal(status, 'completed', error?.message)
  }
  await session.settled()
  const perStep = (ms) => Number((ms / (counts.steps - before.steps)).toFixed(2))
  const { user, system } = process.cpuUsage(before.cpu)
  const times = { cpuMs: perStep((user + system) / 1000), wallMs: perStep(performance.now() - before.at) }
  globalThis.gc()
  const { heapUsed, rss } = process.memoryUsage()
  const handles = { files: readdirSync('/dev/fd').length, handles: process.getActiveResourcesInfo().length }
  console.log(
    JSON.stringify({ ...counts, ...times, heapMb: megabytes(heapUsed), rssMb: megabytes(rss), ...handles }),
  )
}
await harness.close()
