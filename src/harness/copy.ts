import { TurnwiseError } from '../conversation/errors.js'
import { applyRecord, EMPTY_LOG, toRecord } from '../conversation/log-state.js'
import type { LogRecord } from '../conversation/records.js'
import { statusOf } from '../conversation/standing.js'
import { encodeCheckpoint } from '../persistence/checkpoint.js'
import { encodeRecord, readBatches } from '../persistence/codec.js'
import type { NewSession, SessionInfo } from '../persistence/store.js'
import { sessionNotFound, storeFailed } from '../persistence/store-errors.js'
import type { ReadHost } from './reader.js'
import type { Workspaces } from './workspaces.js'

type Host = Pick<ReadHost, 'agent' | 'store'>

export async function requireSession({ store }: Host, id: string): Promise<SessionInfo> {
  const info = await store.info(id)
  if (!info) throw sessionNotFound(id)
  return info
}

export async function childrenOf({ store }: Host, parent: string): Promise<SessionInfo[]> {
  return (await store.list({ parent, limit: 2 ** 31 - 2 })).sessions
}

/** Removes a session with its subagents' sessions, and its workspace if turnwise chose the path. */
export async function removeSession(
  host: ReadHost & { workspaces: Workspaces },
  info: SessionInfo,
): Promise<void> {
  const { store, workspaces, hub } = host
  const { epoch } = await store.claim(info)
  try {
    for (const child of await childrenOf(host, info.id)) await removeSession(host, child)
    await workspaces.remove(info.id)
    await store.delete(info.id, epoch)
    hub.forget(info.id)
  } finally {
    await store.release(info.id, epoch)
  }
}

/** The log up to the end of a turn, and a record that starts the branch afresh. */
export async function branchRecords(
  { store }: Host,
  id: string,
  at: string | number | undefined,
): Promise<LogRecord[]> {
  const records: LogRecord[] = []
  for await (const batch of readBatches(store, id)) records.push(...batch)
  const turnId = typeof at === 'number' ? records[at - 1]?.turnId : at
  const end = records.findLast(
    (record) => record.type === 'turn.ended' && (at === undefined || record.turnId === turnId),
  )
  if (!end) {
    const which = at === undefined ? 'no ended turn' : `no ended turn at ${JSON.stringify(at)}`
    throw new TurnwiseError(
      'invalid_input',
      `Session ${JSON.stringify(id)} has ${which}. Give the turnId or seq of a turn.ended event.`,
    )
  }
  const forked = toRecord(
    { ...EMPTY_LOG, seq: end.seq, turnId: end.turnId },
    { type: 'session.forked', source: id },
    Date.now(),
  )
  return [...records.slice(0, end.seq), forked]
}

/** Writes a whole log as a new session, in one transaction. With `source`, it gets a copy of that session's workspace. */
export async function writeSession(
  { agent, store, workspaces }: Host & { workspaces: Workspaces },
  session: NewSession,
  records: readonly LogRecord[],
  source?: string,
): Promise<void> {
  const { id } = session
  const exists = new TurnwiseError(
    'session_exists',
    `Session ${JSON.stringify(id)} exists already. Choose another id for the new one.`,
  )
  if (await store.info(id)) throw exists
  const options = agent.settings.records ?? {}
  const state = records.reduce((before, record) => applyRecord(before, record, options), EMPTY_LOG)
  const { epoch, info } = await store.claim(session)
  try {
    if (info.seq > 0) throw exists
    if (source !== undefined) await workspaces.copy(source, id)
    const checkpoint = encodeCheckpoint(id, state, options)
    const commit = {
      id,
      epoch,
      records: records.map(encodeRecord),
      status: statusOf(state.progress),
      checkpoint,
    }
    const [error] = records.length > 0 ? await store.commit([commit], { sync: true }) : []
    if (error) throw storeFailed(error)
  } catch (error) {
    if (info.seq === 0 && source !== undefined) await workspaces.remove(id).catch(() => {})
    if (info.seq === 0) await store.delete(id, epoch).catch(() => {})
    throw error
  } finally {
    await store.release(id, epoch)
  }
}
