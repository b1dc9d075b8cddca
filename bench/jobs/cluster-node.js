// One node of a cluster, which works until its parent goes.
import { createHarness } from 'turnwise'
import { createCluster } from 'turnwise/cluster'
import { tag } from '../mock/tags.js'
import { job } from '../runner/job.js'
import { benchAgent, complete } from '../subjects/agent.js'

const warm = await createHarness({ agent: benchAgent(job), store: ':memory:' })
await complete(await warm.open('warm'), tag('warm', 1))
await warm.close()

const node = await createCluster({ agent: benchAgent(job), store: job.store, concurrency: job.concurrency })
process.on('disconnect', () => node.close().then(() => process.exit()))
process.send('ready')
