import { existsSync } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { DEFAULT_STORE, openStore } from '../../persistence/open-store.js'
import type { Store } from '../../persistence/store.js'
import { misuse } from '../failure.js'
import type { StoreFlags } from '../flags.js'

export const storeExists = ({ store = DEFAULT_STORE }: StoreFlags): boolean =>
  store.includes('://') || existsSync(store)

/** Uses a store that is there already. Looking at one never makes one. */
export async function withStore(flags: StoreFlags, use: (store: Store) => Promise<void>): Promise<void> {
  if (!storeExists(flags))
    throw misuse(
      `There is no store at ${flags.store ?? DEFAULT_STORE}. Run this where the agent ran, or give --store.`,
    )
  const store = await openStore(flags.store)
  try {
    await use(store)
  } finally {
    await store.close()
  }
}

/** Writes to stdout no faster than its reader takes it. */
export const print = (pieces: Iterable<string> | AsyncIterable<string>): Promise<void> =>
  pipeline(pieces, process.stdout, { end: false })
