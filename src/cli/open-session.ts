import { randomBytes } from 'node:crypto'
import { resolve } from 'node:path'
import type { Meta } from '../conversation/messages.js'
import { modelKey } from '../conversation/model-ref.js'
import type { Harness, Session } from '../harness/types.js'
import type { SessionInfo } from '../persistence/store.js'
import { misuse } from './failure.js'
import type { SessionFlags } from './flags.js'
import { chooseFolder, storedRestrictions } from './restrictions.js'
import { shellWord } from './terminal-text.js'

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
export async function openSession(
  harness: Harness,
  id: string,
  flags: SessionFlags,
  notify: (line: string) => void,
): Promise<Session> {
  const { model, settings } = harness.agent
  const { workspace } = settings
  const meta: Meta = typeof workspace === 'string' ? { workspace: resolve(workspace) } : {}
  const stored = await harness.read(id).then(
    (reader) => reader.info(),
    () => undefined,
  )
  if (stored && flags.workspace === undefined) checkFolder(stored, meta)
  const session = await harness.open(id, { meta })
  if (stored) for (const line of restrictionNotices(stored, flags)) notify(line)
  if (flags.model !== undefined && modelKey((await session.state()).model) !== modelKey(model.ref))
    await session.setModel(settings.model)
  return session
}

/** Opening goes on with an unfinished turn, whose calls must not land in another folder by an oversight. */
function checkFolder({ id, status, meta }: SessionInfo, here: Meta): void {
  const began = meta.workspace
  if (status === 'idle' || typeof began !== 'string' || began === (here.workspace ?? began)) return
  throw misuse(
    `Session ${shellWord(id)} has an unfinished turn, and began in another folder. ${chooseFolder(began)}`,
  )
}

/** Says which restrictions come from the store, and which are not in it. */
function restrictionNotices({ meta }: SessionInfo, flags: SessionFlags): string[] {
  const stored = storedRestrictions(meta)
  const onlyIn = (some: SessionFlags, others: SessionFlags) =>
    (['ask', 'deny'] as const)
      .flatMap((flag) =>
        (some[flag] ?? [])
          .filter((value) => !others[flag]?.includes(value))
          .map((value) => `--${flag} ${shellWord(value)}`),
      )
      .join(' ')
  const [kept, added] = [onlyIn(stored, flags), onlyIn(flags, stored)]
  return [
    kept && `Still in force from the session's start: ${kept}`,
    added && `For this command only, as the session began without it: ${added}`,
  ].filter(Boolean)
}

/** Withdraws the queued messages, so that none starts when the running turn is cancelled. */
export async function cancelAll(session: Session): Promise<void> {
  const { queue } = session.actor.getSnapshot().context
  await Promise.all([...queue.map(({ id }) => session.cancel({ id })), session.cancel()])
}
