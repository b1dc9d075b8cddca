import type * as z from 'zod'
import { type ErrorCode, TurnwiseError } from '../conversation/errors.js'

/** Parses what a caller passed, or throws an error that names each wrong or unknown option. */
export function checkOptions<Schema extends z.ZodType>(
  caller: string,
  schema: Schema,
  given: unknown,
  code: ErrorCode = 'invalid_option',
): z.output<Schema> {
  // To compile a schema takes longer than the few checks that most of these ever make.
  const { data, error } = schema.safeParse(given, { jitless: true })
  if (!error) return data
  const faults = error.issues.map((issue) => {
    const path = issue.path.map(String)
    if (issue.code === 'unrecognized_keys')
      return `unknown option ${issue.keys.map((key) => [...path, key].join('.')).join(', ')}`
    return [path.join('.'), issue.message].filter(Boolean).join(': ')
  })
  throw new TurnwiseError(code, `${caller}: ${faults.join('; ')}`)
}
