import { TurnwiseError } from '../conversation/errors.js'
import { isPostgresUrl } from './postgres/address.js'
import { openSqliteStore } from './sqlite/open.js'
import type { Store } from './store.js'

export const DEFAULT_STORE = '.turnwise/sessions.db'

/** Opens a store by its SQLite path, `':memory:'` or its URL. The caller closes it. */
export async function openStore(location: string = DEFAULT_STORE): Promise<Store> {
  if (isPostgresUrl(location)) return (await import('./postgres/open.js')).openPostgresStore(location)
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(location)?.[1]
  if (scheme) {
    throw new TurnwiseError(
      'invalid_option',
      `store cannot be a ${scheme}:// URL. Give a file's path, ':memory:' or a postgres:// URL.`,
    )
  }
  return openSqliteStore(location)
}
