import type { CompactionReport, LogRecord } from '../conversation/records.js'
import { reportOf } from '../conversation/records.js'
import type { LoadedSession } from '../harness/loaded-session.js'
import type { Session } from '../harness/types.js'
import { readBatches } from '../persistence/codec.js'
import type { Store } from '../persistence/store.js'
import { sessionLost } from '../persistence/store-errors.js'
import type { Command, FirstTry } from './commands.js'

export interface Attempt {
  session: Session
  loaded: LoadedSession
  store: Store
  firstTry: FirstTry
  /** An earlier attempt may have had its effect, and died before it could remove the command. */
  isRepeat: boolean
}

/** A message or an answer names itself, so the session knows it again. The others need their `FirstTry` stored. */
export const needsFirstTry = ({ type }: Command): boolean =>
  type !== 'message' && type !== 'answer' && type !== 'settle'

/** These last as long as the session works, so later commands go ahead beside them. */
export const runsBeside = ({ type }: Command): boolean => type === 'compact' || type === 'settle'

/** Makes the call that a command stands for, with its effect once however often it is attempted. */
export async function apply(command: Command, attempt: Attempt): Promise<CompactionReport | undefined> {
  const { session, loaded, firstTry, isRepeat } = attempt
  switch (command.type) {
    case 'message':
      await session.submit(command.content, { id: command.id, mode: command.mode })
      return
    case 'answer':
      await session.answer(command.callId, { approved: command.approved, reason: command.reason })
      return
    case 'cancel': {
      const id = command.id ?? firstTry.turnId
      if (id !== undefined || !isRepeat) await session.cancel({ id })
      return
    }
    case 'append':
      if (!(await loggedBefore(attempt, ({ type }) => type === command.record.type)))
        await session.append(command.record)
      return
    case 'note':
      if (await loggedBefore(attempt, ({ type }) => type === command.entry.type)) return
      if (loaded.isStopped) throw sessionLost(session.id)
      loaded.actor.send({ type: 'note', entry: command.entry })
      await loaded.journal.acknowledged()
      return
    case 'compact': {
      if (isRepeat) await loaded.waits.until(() => !loaded.journal.state.progress.compacting || undefined)
      const isReport = (record: LogRecord) => record.type === 'compaction.ended' && record.reason === 'manual'
      const ended = isRepeat ? await loggedBefore(attempt, isReport) : undefined
      return ended?.type === 'compaction.ended' ? reportOf(ended) : session.compact()
    }
    default:
      await session.settled()
      return
  }
}

/** Commands are applied one by one, so such a record after the first try can only be this command's. */
async function loggedBefore(
  { session, loaded, store, firstTry, isRepeat }: Attempt,
  matches: (record: LogRecord) => boolean,
): Promise<LogRecord | undefined> {
  if (!isRepeat) return undefined
  await loaded.journal.acknowledged()
  for await (const records of readBatches(store, session.id, firstTry.seq)) {
    const found = records.find(matches)
    if (found) return found
  }
  return undefined
}
