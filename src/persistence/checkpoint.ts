import type { FoldOptions } from '../conversation/fold.js'
import { applyRecord, EMPTY_LOG, FOLD_VERSION, type LogState } from '../conversation/log-state.js'
import { readBatches } from './codec.js'
import { openSealed, seal } from './sealed.js'
import type { Store } from './store.js'

/** The app's fold, and the version that says when it has changed. */
export interface RecordOptions extends FoldOptions {
  version?: string | number
}

const labelOf = (id: string, { version }: RecordOptions): string =>
  JSON.stringify([FOLD_VERSION, version, id])

export const encodeCheckpoint = (id: string, state: LogState, options: RecordOptions): string =>
  seal(labelOf(id, options), state)

/** A session's state as of the record `until`, from its checkpoint if that is usable, and the records after it. */
export async function loadState(
  store: Store,
  id: string,
  options: RecordOptions,
  until = Infinity,
): Promise<{ state: LogState; checkpointIsOutdated: boolean }> {
  const stored = await store.checkpoint(id)
  const checkpoint = openSealed<LogState>(labelOf(id, options), stored)
  let state = checkpoint && checkpoint.seq <= until ? checkpoint : EMPTY_LOG
  for await (const records of readBatches(store, id, state.seq, until)) {
    for (const record of records) state = applyRecord(state, record, options)
  }
  return { state, checkpointIsOutdated: stored !== undefined && !checkpoint }
}
