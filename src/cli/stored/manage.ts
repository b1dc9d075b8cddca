import { readFile } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { defineAgent } from '../../agent/define-agent.js'
import { messageOf } from '../../conversation/errors.js'
import { createHarness } from '../../harness/create-harness.js'
import type { Harness } from '../../harness/types.js'
import type { Store } from '../../persistence/store.js'
import { misuse } from '../failure.js'
import type { StoreFlags } from '../flags.js'
import { newSessionId } from '../open-session.js'
import { terminalText } from '../terminal-text.js'
import { print, withStore } from './with-store.js'

type Work = (harness: Harness) => Promise<void>

/** These commands run no turn, so their agent has a name and no real model. */
async function withHarness(
  store: Store | string | undefined,
  name: string | undefined,
  work: Work,
): Promise<void> {
  const agent = defineAgent({ name, builtins: false, model: { id: 'ollama/unused', contextWindow: 2 ** 30 } })
  const harness = await createHarness({ agent, store })
  await work(harness).finally(() => harness.close())
}

const withOwner = (id: string, flags: StoreFlags, work: Work): Promise<void> =>
  withStore(flags, async (store) => withHarness(store, (await store.info(id))?.agent, work))

export const exportSession = (id: string, flags: StoreFlags): Promise<void> =>
  withOwner(id, flags, (harness) => print(harness.export(id)))

export const deleteSession = (id: string, flags: StoreFlags): Promise<void> =>
  withOwner(id, flags, (harness) => harness.delete(id))

export const forkSession = (id: string, flags: StoreFlags & { at?: number; as?: string }): Promise<void> =>
  withOwner(id, flags, async (harness) => {
    const fork = await harness.fork(id, { at: flags.at, as: flags.as ?? newSessionId() })
    console.log(terminalText(fork.id))
  })

export async function importSession(file: string, flags: StoreFlags & { as?: string }): Promise<void> {
  const lines = await (file === '-' ? buffer(process.stdin) : readFile(file))
    .then((bytes) => new TextDecoder('utf-8', { fatal: true }).decode(bytes))
    .catch((error) => Promise.reject(misuse(`Cannot read the export: ${messageOf(error)}`)))
  await withHarness(flags.store, undefined, async (harness) =>
    console.log(terminalText(await harness.import(lines, { as: flags.as }))),
  )
}
