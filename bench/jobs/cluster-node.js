// One node of a cluster, which works until its parent goes.
import { createCluster } from 'turnwise/cluster'
import { job } from '../runner/job.js'
import { benchAgent } from '../subjects/agent.js'

const node = await createCluster({ agent: benchAgent(job), store: job.store, concurrency: job.concurrency })
process.on('disconnect', () => node.close().then(() => process.exit()))
process.send('ready')
