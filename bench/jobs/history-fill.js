import { statSync } from 'node:fs'
import { createHarness } from 'turnwise'
import { tag } from '../mock/tags.js'
import { finish, job } from '../runner/job.js'
import { benchAgent, complete } from '../subjects/agent.js'

const store = 'sessions.db'
const harness = await createHarness({ agent: benchAgent(job, { compaction: { maxTokens: 30_000 } }), store })
const session = await harness.open('s0')
while ((await session.info()).seq < job.records) await complete(session, tag('s0', 10))
await session.settled()
await session.compact()

let messageBytes = 0
for (const { content, toolCalls = [] } of await session.transcript()) {
  messageBytes += Buffer.byteLength(content + toolCalls.map((call) => call.name + call.arguments).join(''))
}
await harness.close()
const sizeOf = (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0
finish({ messageBytes, storeBytes: sizeOf(store) + sizeOf(`${store}-wal`) })
