import * as z from 'zod'
import { checkOptions } from '../agent/check-options.js'
import { closedError } from '../conversation/errors.js'
import {
  assembleHarness,
  checkClose,
  type HarnessOptions,
  unfinishedSessions,
  unlessBusy,
} from '../harness/create-harness.js'
import { EventHub } from '../harness/event-hub.js'
import { checkId, checkMeta } from '../harness/inputs.js'
import type { SessionHandle, SessionHost } from '../harness/types.js'
import { isPostgresUrl } from '../persistence/postgres/address.js'
import { openDatabase } from '../persistence/postgres/open.js'
import type { SessionInfo } from '../persistence/store.js'
import { broadcastEvents } from './broadcast.js'
import { Bus } from './bus.js'
import { Feeds } from './feeds.js'
import { Inbox } from './inbox.js'
import { Jobs, loadPgBoss } from './jobs.js'
import type { Node } from './node.js'
import { PostOffice } from './post-office.js'
import { ClusterReader, ClusterSession, type RemoteHost } from './session.js'
import { Worker } from './worker.js'
import { WorkerStore } from './worker-store.js'
import { WorkspaceGuard } from './workspace-guard.js'

/** What `createCluster` takes. */
export interface ClusterOptions<Output = unknown> extends Omit<HarnessOptions<Output>, 'store' | 'idleMs'> {
  /** A `postgres://` URL. Nodes with the same URL and the same agent's name share the work. */
  store: string
  /** How many sessions this node runs at once. 100 by default. With 0 it only takes requests. */
  concurrency?: number
}

const clusterOptions = z.looseObject({
  store: z.string('expected a postgres:// URL').refine(isPostgresUrl, 'expected a postgres:// URL'),
  concurrency: z.int().min(0).max(100_000).default(100),
})

/** Joins a cluster. This node takes any call for any session, and at once starts to run its share of them. */
export async function createCluster<Output = unknown>(
  options: ClusterOptions<Output>,
): Promise<SessionHost<Output>> {
  const { store: url, concurrency, ...rest } = checkOptions('createCluster', clusterOptions, options)
  const node = await connect(url, rest as Pick<HarnessOptions, 'agent'>)
  const { harness, host, sessions, store, inbox, jobs, bus } = node
  const { agent, checkOpen } = host
  const office = new PostOffice(node)
  const feeds = new Feeds(node)
  const remote: RemoteHost = { agent, store, checkOpen, hub: new EventHub(), inbox, office, feeds }
  broadcastEvents(node)
  const worker = concurrency > 0 ? new Worker(node, concurrency) : undefined
  let closing: Promise<void> | undefined

  const handleOf = async ({ id, meta, status, parent }: SessionInfo): Promise<SessionHandle> => {
    if (status === 'running' && parent === undefined) await office.summon(id)
    return new ClusterSession(remote, id, meta)
  }

  const cluster: SessionHost = {
    agent,
    list: harness.list,
    export: harness.export,
    import: harness.import,

    async open(id, { meta } = {}) {
      checkOpen()
      return handleOf(
        await store.create({ id: checkId("The session's id", id), agent: agent.name, meta: checkMeta(meta) }),
      )
    },

    read: async (id) => new ClusterReader(remote, id, (await harness.read(id)).meta),

    async resume() {
      return Promise.all((await unfinishedSessions(harness)).map(handleOf))
    },

    async fork(id, forkOptions) {
      await WorkspaceGuard.check(store.db, host, await (await harness.read(id)).info())
      const info = await (await harness.fork(id, forkOptions)).info()
      await sessions.end(info.id, closedError())
      await (await WorkspaceGuard.check(store.db, host, info))?.look()
      return handleOf(info)
    },

    async delete(id) {
      await harness.delete(id).catch(async (error) => {
        unlessBusy(error)
        await office.done(id, await office.post(id, { type: 'delete' }))
      })
    },

    async close(closeOptions) {
      checkClose(closeOptions)
      closing ??= (async () => {
        feeds.close()
        office.close()
        await Promise.all([worker?.stop(), harness.close(closeOptions)])
        await Promise.all([jobs.stop(), bus.close()])
        await store.close()
      })()
      return closing
    },
  }
  return cluster as SessionHost<Output>
}

async function connect(url: string, options: Pick<HarnessOptions, 'agent'>): Promise<Node> {
  const Boss = await loadPgBoss()
  const db = await openDatabase(url)
  const bus = new Bus(db)
  const store = new WorkerStore(db, bus)
  let jobs: Jobs | undefined
  try {
    const parts = await assembleHarness({ ...options, store })
    jobs = new Jobs(Boss, db, options.agent.name)
    await jobs.start()
    await bus.connect()
    return { ...parts, store, bus, jobs, inbox: new Inbox(db) }
  } catch (error) {
    await Promise.all([jobs?.stop(), bus.close(), store.close()])
    throw error
  }
}
