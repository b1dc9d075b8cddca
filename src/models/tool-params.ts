import type { Endpoint } from './protocol.js'

/** Servers refuse these in a request with no tools, such as one for a summary. */
export function withoutToolParams(params: Endpoint['params'] = {}): NonNullable<Endpoint['params']> {
  const { tool_choice: _, parallel_tool_calls: __, ...rest } = params
  return rest
}
