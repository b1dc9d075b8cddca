import type * as z from 'zod'
import type { Caller } from './caller.js'
import type { Intake } from './intake.js'
import type { Action, Settings } from './options.js'

/** What a route is given, once the caller has been authorized for its `action` and the input is checked. */
export interface Call<Input> {
  settings: Settings
  intake: Intake
  caller: Caller
  /** The session in the path. */
  id: string
  /** The query of a GET, or the body of a POST. */
  input: Input
}

/** A route, with all that its entry in the OpenAPI document needs. */
export interface Route<Input extends z.ZodType = z.ZodType> {
  name: string
  method: 'get' | 'post' | 'delete'
  path: string
  summary: string
  action: Action
  input: Input
  /** The answer's JSON, or that of each event if it is a stream. */
  output: z.ZodType
  isStream?: true
  /** It answers 202 unless the body says `wait`. */
  canWait?: true
  /** Gives a `Response`, or a value to send as JSON. */
  handle(call: Call<z.output<Input>>): Promise<unknown>
}

export const route = <Input extends z.ZodType>(definition: Route<Input>): Route => definition
