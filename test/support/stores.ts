import { openStore } from 'turnwise'
import { onTestFinished } from 'vitest'

/** A real store with some of its methods wrapped: each wrapper gets the real method, then the arguments. */
export async function wrappedStore(location, wrappers) {
  const store = await openStore(location)
  onTestFinished(() => store.close())
  return new Proxy(store, {
    get(_, name) {
      const member = typeof store[name] === 'function' ? store[name].bind(store) : store[name]
      return wrappers[name] ? (...args) => wrappers[name](member, ...args) : member
    },
  })
}

export const typesIn = (parts) =>
  parts.flatMap(({ records }) => records.map(({ body }) => JSON.parse(body).type))
