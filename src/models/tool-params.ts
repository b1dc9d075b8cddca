import type { Endpoint } from './protocol.js'

/** The params of one request. Servers refuse those about tools where there are none, as for a summary. */
export function paramsFor(
  tools: readonly unknown[] = [],
  params: Endpoint['params'] = {},
): NonNullable<Endpoint['params']> {
  const { tool_choice: _, parallel_tool_calls: __, ...rest } = params
  return tools.length > 0 ? params : rest
}
