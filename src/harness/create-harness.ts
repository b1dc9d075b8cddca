import { randomUUID } from 'node:crypto'
import * as z from 'zod'
import { liveTurnMachine } from '../actors/index.js'
import { checkOptions } from '../agent/check-options.js'
import type { Agent } from '../agent/define-agent.js'
import { anAgent } from '../agent/options.js'
import { familyOf } from '../agent/subagents.js'
import { aFunction } from '../compaction/options.js'
import { closedError, codeOf, TurnwiseError } from '../conversation/errors.js'
import { GroupCommit } from '../persistence/group-commit.js'
import { openStore } from '../persistence/open-store.js'
import type { SessionInfo, Store } from '../persistence/store.js'
import { sessionNotFound, wrongAgent } from '../persistence/store-errors.js'
import { McpServers } from '../tools/mcp/servers.js'
import { branchRecords, childrenOf, removeSession, requireSession, writeSession } from './copy.js'
import { EventHub } from './event-hub.js'
import type { Host } from './host.js'
import { checkId, checkListQuery, checkMeta } from './inputs.js'
import { forwardInspection, type Inspector } from './inspect.js'
import { StoreReader } from './reader.js'
import { Registry } from './registry.js'
import { loadTracing } from './telemetry/tracing.js'
import type { Harness, Session } from './types.js'
import { Workspaces } from './workspaces.js'

/** What `createHarness` takes. */
export interface HarnessOptions<Output = unknown> {
  agent: Agent<Output>
  /** A SQLite path (`.turnwise/sessions.db` by default), `':memory:'`, a `postgres://` URL, or a `Store` that you close. */
  store?: string | Store
  /** An XState inspection observer. It gets no text of the conversation, unless `inspectContent` is set. */
  inspect?: Inspector
  inspectContent?: boolean
  /** How long a session stays loaded with nothing to do. Five minutes by default. */
  idleMs?: number
  /** Told which back end a session's sandbox uses, when it starts. */
  onSandbox?: Host['onSandbox']
}

const duration = z
  .number()
  .nonnegative()
  .max(2 ** 31 - 1)

const harnessOptions = z.strictObject({
  agent: anAgent,
  store: z
    .union(
      [z.string().min(1), z.custom<Store>((value) => 'commit' in Object(value))],
      "expected a path, ':memory:', a URL or a Store",
    )
    .optional(),
  inspect: z
    .custom<Inspector>((value) => Object(value) === value, 'expected a function or an observer')
    .optional(),
  inspectContent: z.boolean().default(false),
  idleMs: duration.default(5 * 60_000),
  onSandbox: aFunction<NonNullable<Host['onSandbox']>>().optional(),
})

/** Opens the store, and gives the harness that runs the agent's sessions. It starts none of them. */
export async function createHarness<Output = unknown>(
  options: HarnessOptions<Output>,
): Promise<Harness<Output>> {
  return (await assembleHarness(options)).harness as Harness<Output>
}

/** A harness, with what a cluster needs to decide by itself when a session is loaded and let go. */
export interface HarnessParts {
  harness: Harness
  host: Host
  sessions: Registry
}

export async function assembleHarness(options: HarnessOptions): Promise<HarnessParts> {
  const {
    agent,
    store: given,
    inspect,
    inspectContent,
    idleMs,
    onSandbox,
  } = checkOptions('createHarness', harnessOptions, options)
  const store = typeof given === 'object' ? given : await openStore(given)
  let closing: Promise<void> | undefined
  const host: Host = {
    agent,
    store,
    idleMs,
    onSandbox,
    machine: liveTurnMachine,
    hub: new EventHub(),
    group: new GroupCommit(store),
    workspaces: new Workspaces(agent, store),
    loaded: new Map(),
    mcp: new McpServers(),
    tracing: await loadTracing(agent),
    inspect: inspect && forwardInspection(inspect, inspectContent),
    storedState: (id) => host.loaded.get(id)?.journal.stored,
    checkOpen: () => {
      if (closing) throw closedError()
    },
  }
  const sessions = new Registry(host)

  const checked = (id: unknown): string => {
    host.checkOpen()
    return checkId("The session's id", id)
  }
  const requireOwn = async (id: string) => {
    const info = await requireSession(host, checked(id))
    if (info.agent !== agent.name) throw wrongAgent(id, info.agent, agent.name)
    return info
  }

  const harness: Harness = {
    agent,
    events$: host.hub.observe(),

    open: async (id, { meta } = {}) => sessions.open(checked(id), checkMeta(meta)),

    async read(id) {
      const info = await requireSession(host, checked(id))
      const itsAgent = familyOf(agent).find(({ name }) => name === info.agent) ?? agent
      return new StoreReader({ ...host, agent: itsAgent }, id, info.meta)
    },

    async list(query) {
      host.checkOpen()
      return store.list(checkListQuery(query))
    },

    async resume() {
      const resumed: Session[] = []
      const faults: unknown[] = []
      for (const { id } of await unfinishedSessions(harness))
        await harness.open(id).then(
          (session) => resumed.push(session),
          (error) => faults.push(error),
        )
      faults.forEach(unlessBusy)
      return resumed
    },

    async fork(id, { at, as = randomUUID() } = {}) {
      const { meta } = await requireOwn(id)
      const records = await branchRecords(host, id, at)
      await writeSession(host, { id: checked(as), agent: agent.name, meta }, records, id)
      return harness.open(as)
    },

    async delete(id) {
      const info = await requireOwn(id)
      await sessions.end(id, sessionNotFound(id))
      await removeSession(host, info)
    },

    async *export(id) {
      const { exportLines } = await import('./json-lines.js')
      const info = await requireSession(host, checked(id))
      // An export holds one log, and its import would start an unfinished subagent from the beginning.
      if (info.status !== 'idle' && (await childrenOf(host, id)).some(({ status }) => status !== 'idle'))
        throw new TurnwiseError(
          'session_busy',
          'A subagent of this session has not finished. Let it finish or cancel the turn, then export.',
        )
      yield* exportLines(store, info)
    },

    async import(lines, { as } = {}) {
      const { parseExport } = await import('./json-lines.js')
      const { session, records } = await parseExport(lines)
      const id = checked(as ?? session.id)
      await writeSession(host, { ...session, id }, records)
      return id
    },

    async close(options) {
      const { graceMs } = checkClose(options)
      closing ??= sessions.endAll(closedError(), graceMs).then(async () => {
        host.hub.close()
        await Promise.all([host.mcp.close(), host.workspaces.close()])
        if (store !== given) await store.close()
      })
      return closing
    },
  }
  return { harness, host, sessions }
}

export const checkClose = (options: unknown = {}): { graceMs: number } =>
  checkOptions('close', z.strictObject({ graceMs: duration.default(0) }), options)

/** A subagent's session is left out, since its parent goes on with it. */
export async function unfinishedSessions({
  agent,
  list,
}: Pick<Harness, 'agent' | 'list'>): Promise<SessionInfo[]> {
  const found: SessionInfo[] = []
  let cursor: string | undefined
  do {
    const page = await list({ agent: agent.name, status: 'running', cursor })
    found.push(...page.sessions.filter(({ parent }) => parent === undefined))
    cursor = page.cursor
  } while (cursor)
  return found
}

export function unlessBusy(error: unknown): void {
  if (codeOf(error) !== 'session_busy') throw error
}
