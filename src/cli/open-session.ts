import { randomBytes } from 'node:crypto'
import type { Agent } from '../agent/define-agent.js'
import { type ModelRef, modelKey } from '../conversation/model-ref.js'
import { modelAfterRestart } from '../harness/model-choice.js'
import type { Harness, Session } from '../harness/types.js'
import type { SessionInfo } from '../persistence/store.js'
import { misuse } from './failure.js'
import type { SessionFlags } from './flags.js'
import { storedRestrictions } from './restrictions.js'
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
  const stored = await harness.read(id).catch(() => undefined)
  const info = await stored?.info()
  if (stored && info?.status !== 'idle') checkModel(harness.agent, (await stored.state()).model)
  const session = await harness.open(id)
  if (info) for (const line of restrictionNotices(info, flags)) notify(line)
  if (flags.model !== undefined && modelKey((await session.state()).model) !== modelKey(model.ref))
    await session.setModel(settings.model)
  return session
}

/** An unfinished turn keeps its model, and would fail for good if it went on without it. */
function checkModel(agent: Agent, needed: ModelRef): void {
  if (needed.api === 'ai-sdk' || modelAfterRestart(agent, needed)) return
  const rest = needed.baseURL === undefined ? "set its provider's key" : "its server's --base-url"
  throw misuse(
    `This session has an unfinished turn on ${modelKey(needed)}. Give --model ${shellWord(needed.id)}, and ${rest}.`,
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
