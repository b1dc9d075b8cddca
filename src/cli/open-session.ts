import { randomBytes } from 'node:crypto'
import { modelKey } from '../conversation/model-ref.js'
import type { Harness, Session } from '../harness/types.js'
import type { SessionInfo } from '../persistence/store.js'
import { misuse } from './failure.js'
import type { SessionFlags } from './flags.js'

export const newSessionId = (): string => randomBytes(5).toString('hex')

/** The session of this agent that was used last, among those that pass. */
export async function lastUsed(
  harness: Harness,
  passes: (info: SessionInfo) => boolean = () => true,
): Promise<string | undefined> {
  let last: SessionInfo | undefined
  let cursor: string | undefined
  do {
    const page = await harness.list({ agent: harness.agent.name, limit: 1000, cursor })
    for (const info of page.sessions) {
      const isCandidate = info.parent === undefined && info.seq > 0 && passes(info)
      if (isCandidate && info.updatedAt > (last?.updatedAt ?? 0)) last = info
    }
    cursor = page.cursor
  } while (cursor)
  return last?.id
}

export async function chooseSession(harness: Harness, flags: SessionFlags): Promise<string> {
  if (!flags.continue) return flags.session ?? newSessionId()
  const id = await lastUsed(harness)
  if (id === undefined) throw misuse('There is no session to continue in this store. Leave out --continue.')
  return id
}

/** Opens a session. `--model` outranks a model that the session was changed to earlier. */
export async function openSession(harness: Harness, id: string, flags: SessionFlags): Promise<Session> {
  const session = await harness.open(id)
  const { model, settings } = harness.agent
  if (flags.model !== undefined && modelKey((await session.state()).model) !== modelKey(model.ref))
    await session.setModel(settings.model)
  return session
}

/** Withdraws the queued messages, so that none starts when the running turn is cancelled. */
export async function cancelAll(session: Session): Promise<void> {
  const { queue } = session.actor.getSnapshot().context
  await Promise.all([...queue.map(({ id }) => session.cancel({ id })), session.cancel()])
}
