import { createHarness } from 'turnwise'
import { tag } from '../mock/tags.js'
import { timeOf } from '../runner/clock.js'
import { finish, job } from '../runner/job.js'
import { benchAgent, complete } from '../subjects/agent.js'

const harness = await createHarness({ agent: benchAgent(job), store: 'sessions.db' })
await complete(await harness.open('warm'), tag('warm', 1))
const wallMs = await timeOf(async () => complete(await harness.open('s0'), tag('s0', 0)))
await harness.close()
finish({ wallMs })
