import { setTimeout as sleep } from 'node:timers/promises'
import * as z from 'zod'
import { defineTool, type Tool } from '../../tools/define-tool.js'

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join('\n')

const passes = (count: number) =>
  lines(count, (index) => `ok ${index + 1} - checkout: totals a cart of ${index + 1} items`)

const requestLog = (service: string, count: number) =>
  lines(count, (index) => `${service} POST /orders/${4100 + index} 200 in ${31 + ((index * 7) % 23)} ms`)

const SOURCE = `export function total(cart: Cart): number {
  const cents = cart.items.map((item) => Math.round(item.price * (1 - cart.discount)))
  return cents.reduce((sum, price) => sum + price, 0)
}`

/** Takes some time, does nothing, and gives a made-up result. */
const pretend = <Input>(
  description: string,
  input: z.ZodType<Input>,
  ms: number,
  result: (input: Input) => string,
) => defineTool({ description, input, execute: (given, { signal }) => sleep(ms, result(given), { signal }) })

export const tourTools: Record<string, Tool> = {
  test: pretend('Run tests', z.object({ only: z.string().optional() }), 1500, ({ only }) =>
    only ? `1 failed: a discount gives 2698, expected 2697\n${passes(50)}` : `All 110 passed\n${passes(110)}`,
  ),
  read: pretend('Read a source file', z.object({ path: z.string() }), 500, () => SOURCE),
  edit: pretend(
    'Change a file',
    z.object({ path: z.string(), change: z.string() }),
    400,
    () => '2 lines changed',
  ),
  logs: pretend("Read a service's log", z.object({ service: z.string(), lines: z.number() }), 900, (input) =>
    requestLog(input.service, input.lines),
  ),
  deploy: {
    ...pretend('Deploy the service', z.object({ to: z.string() }), 1200, ({ to }) => `Deployed to ${to}`),
    approval: true,
  },
}
