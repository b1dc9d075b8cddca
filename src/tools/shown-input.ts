import type { Json } from '../conversation/messages.js'

function beyondJson(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint' || value instanceof RegExp) return String(value)
  return value instanceof Set || value instanceof Map ? [...value] : value
}

const jsonOf = (value: unknown): string | undefined => JSON.stringify(value, beyondJson)

/** A parsed input as a person is shown it, and as the log keeps it. */
export const showInput = (input: unknown): Json => JSON.parse(jsonOf(input) ?? 'null')

const isRecord = (value: unknown): value is Record<string, unknown> =>
  !!value && [Object.prototype, null].includes(Object.getPrototypeOf(value))

/**
 * The input that was approved, in the types that its schema gives.
 * `parsed` is a new parse, in which a default such as the time of day may have changed.
 */
export function restoreInput(parsed: unknown, shown: Json): unknown {
  if (jsonOf(parsed) === JSON.stringify(shown)) return parsed
  if (Array.isArray(parsed) && Array.isArray(shown))
    return shown.map((item, index) => restoreInput(parsed[index], item))
  if (isRecord(parsed) && isRecord(shown))
    return Object.fromEntries(
      Object.entries(shown).map(([key, item]) => [key, restoreInput(parsed[key], item)]),
    )
  if (parsed instanceof Date && typeof shown === 'string') return new Date(shown)
  if (jsonOf(parsed) === undefined || parsed === showInput(parsed)) return structuredClone(shown)
  throw new Error('The input is no longer the one that was approved, so the call did not run. Make it again.')
}
