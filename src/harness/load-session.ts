import { readOnlyPaths } from '../agent/own-files.js'
import { familyOf } from '../agent/subagents.js'
import type { Meta } from '../conversation/messages.js'
import { loadState } from '../persistence/checkpoint.js'
import { storeFailed } from '../persistence/store-errors.js'
import type { SessionSandboxSetup } from '../sandbox/session-sandbox.js'
import type { Host } from './host.js'
import { LoadedSession, type LoadRequest } from './loaded-session.js'

const asStoreFault = (error: unknown) => Promise.reject(storeFailed(error))

/** Claims a session, folds its log and starts its machine. If any of that fails, the claim is given up. */
export async function loadSession(host: Host, request: LoadRequest): Promise<LoadedSession> {
  const { store, agent, parent } = host
  const { id } = request
  const claim = await store
    .claim({ id, agent: agent.name, meta: request.meta, parent: parent?.id })
    .catch(asStoreFault)
  try {
    const { meta } = claim.info
    const skipped: [seq: number, reason: string][] = []
    const onSkip = (seq: number, reason: string) => skipped.push([seq, reason])
    const loaded = await loadState(store, id, { ...agent.settings.records, onSkip }).catch(asStoreFault)
    const itsHost = agent.forSession ? { ...host, agent: agent.forSession(claim.info) } : host
    const place = await placeOf(itsHost, id, meta)
    host.checkOpen()
    const session = new LoadedSession(itsHost, request, claim, loaded, place)
    // Whoever opens the session can subscribe only once `open` has resolved.
    for (const skip of skipped) setImmediate(session.reportSkip, ...skip)
    return session
  } catch (error) {
    await store.release(id, claim.epoch).catch(() => {})
    throw error
  }
}

/** Where a session works, and the walls around it. A subagent has its parent's. */
async function placeOf(
  { agent, store, workspaces, parent, onSandbox }: Host,
  sessionId: string,
  meta: Meta,
): Promise<SessionSandboxSetup> {
  if (parent) return { ...parent.place, sessionId, meta }
  const workspace = await workspaces.pathOf({ sessionId, meta })
  return {
    sessionId,
    meta,
    workspace,
    options: agent.settings.sandbox,
    hidden: [...(store.paths ?? []), workspaces.root],
    readOnly: familyOf(agent).flatMap((member) => readOnlyPaths(member, workspace)),
    onStart: onSandbox,
  }
}
