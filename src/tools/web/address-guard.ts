import { lookup } from 'node:dns'
import { isIP, type LookupFunction } from 'node:net'
import { isSafeIpAddress } from 'guarded-fetch'
import { parseHost } from './options.js'

const portOf = ({ port, protocol }: URL) => Number(port || (protocol === 'https:' ? 443 : 80))

/**
 * Refuses a URL that must not be fetched, or gives the resolver to connect with. That checks the very
 * addresses that the socket gets, so a name cannot change its answer between a check and the connection.
 */
export function guardedLookup(url: URL, allow: readonly string[]): LookupFunction | undefined {
  if (!/^https?:$/.test(url.protocol))
    throw new Error(`Only http and https URLs can be fetched, not ${url.protocol} ones.`)
  const isAllowed = allow
    .map(parseHost)
    .some((entry) => entry?.hostname === url.hostname && (entry.port ?? portOf(url)) === portOf(url))
  if (isAllowed) return undefined

  const refusal = new Error(
    `${url.host} is a private address, so it is refused. The app can allow it by adding '${url.hostname}:${portOf(url)}' to web.allow.`,
  )
  // A socket asks no resolver about a literal address.
  const literal = url.hostname.replace(/^\[|\]$/g, '')
  if (isIP(literal) && !isSafeIpAddress(literal)) throw refusal
  return (hostname, options, callback) =>
    lookup(hostname, options, (error, found, family) => {
      if (error) return callback(error, found, family)
      const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address)
      callback(addresses.every(isSafeIpAddress) ? null : refusal, found, family)
    })
}
