import assert from 'node:assert/strict'
import { createHarness } from 'turnwise'
import { tag } from '../mock/tags.js'
import { now } from '../runner/clock.js'
import { finish, job } from '../runner/job.js'
import { benchAgent, complete } from '../subjects/agent.js'

const reports = []
const compaction = { ...job.compaction, onCompact: (report) => reports.push(report) }
const harness = await createHarness({ agent: benchAgent(job, { compaction }) })
await complete(await harness.open('warm'), tag('warm', 1))

const session = await harness.open('s0')
const sentAt = []
while (reports.length < job.compactions) {
  sentAt.push(now())
  await complete(session, `${job.shape.word.repeat(job.words)}${tag('s0', 0)}`)
}
await harness.close()
for (const { error, stale } of reports) assert(!error && !stale, `A summary did not apply: ${error}`)
finish({ sentAt })
