import type { Meta } from '../conversation/messages.js'

/** One line for each key of a session's `meta`. A filter matches where each of its lines is in the session's. */
export const tagsOf = (meta: Meta): string[] =>
  Object.entries(meta).map(([key, value]) => `\n${JSON.stringify([key, value])}\n`)
