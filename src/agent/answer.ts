import * as z from 'zod'
import { messageOf } from '../conversation/errors.js'

/** Reads a final answer by the agent's `output` schema. Models often put JSON in a code fence. */
export async function parseAnswer(
  schema: z.ZodType,
  text: string,
): Promise<{ output: unknown } | { fault: string }> {
  try {
    const json = text.trim().replace(/^```(?:json)?\s([\s\S]*)```$/i, '$1')
    const { data, error } = await schema.safeParseAsync(JSON.parse(json))
    return error ? { fault: z.prettifyError(error) } : { output: data }
  } catch (error) {
    return { fault: messageOf(error) }
  }
}
