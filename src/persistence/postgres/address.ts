import { messageOf, TurnwiseError } from '../../conversation/errors.js'

/** Where a Postgres store is. */
export interface Address {
  /** It may hold a password, so it goes to the driver and nowhere else. */
  url: string
  schema: string
  /** What to call the store in a message. */
  name: string
}

export const isPostgresUrl = (location: string): boolean => /^postgres(ql)?:\/\//i.test(location)

export function parseAddress(url: string): Address {
  // The driver takes `user@/database` for a socket, which is no URL until it has a host.
  const parsed = isPostgresUrl(url) ? URL.parse(url.replace('@/', '@localhost/')) : null
  // With "/", "?" or "#" in a password, a part of it would be read as the port or the database.
  if (!parsed || parsed.hash || /@/.test(parsed.pathname + [...parsed.searchParams.keys()].join()))
    throw new TurnwiseError(
      'invalid_option',
      'store is not a valid URL. Write it as postgres://user:password@host:5432/database, and percent-encode the password.',
    )
  const schema = parsed.searchParams.get('schema') ?? 'turnwise'
  if (!/^[a-z][a-z\d_]{0,29}$/.test(schema))
    throw new TurnwiseError(
      'invalid_option',
      "The store's schema must be a lower-case letter and up to 29 more letters, digits or underscores.",
    )
  return { url, schema, name: `The store postgres://${parsed.host}${parsed.pathname}` }
}

/** Loads `pg` or `pg-boss`, which only those who use Postgres install. */
export function importPeer<Module>(name: string, loading: Promise<Module>): Promise<Module> {
  return loading.catch((cause) => {
    const message = `This needs the package ${name}, which did not load. Run "npm install ${name}". (${messageOf(cause)})`
    throw new TurnwiseError('invalid_option', message, { cause })
  })
}
