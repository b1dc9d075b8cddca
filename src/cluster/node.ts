import type { HarnessParts } from '../harness/create-harness.js'
import type { Bus } from './bus.js'
import type { Inbox } from './inbox.js'
import type { Jobs } from './jobs.js'
import type { WorkerStore } from './worker-store.js'

/** What the parts of one process in a cluster share. Its harness runs the sessions whose jobs it holds. */
export interface Node extends HarnessParts {
  store: WorkerStore
  inbox: Inbox
  jobs: Jobs
  bus: Bus
}
