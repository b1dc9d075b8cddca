import { type Content, type ToolCall, textOf } from '../../conversation/messages.js'
import type { Approval, CompactionReport } from '../../conversation/records.js'
import type { Usage } from '../../conversation/usage.js'
import { terminalJson, terminalLine } from '../terminal-text.js'

const SUBJECTS = ['command', 'pattern', 'path', 'url', 'query']

export const count = (tokens: number): string =>
  tokens.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 1 }).toLowerCase()

export const dollars = (cost: number): string => `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`

export function usageLine({ inputTokens, outputTokens, cost }: Usage): string {
  const tokens = `${count(inputTokens)} tokens in, ${count(outputTokens)} out`
  return cost === undefined ? tokens : `${tokens} · ${dollars(cost)}`
}

export function callLine({ name, arguments: json }: Pick<ToolCall, 'name' | 'arguments'>): string {
  const input = Object(JSON.parse(json))
  const subject = SUBJECTS.map((key) => input[key]).find((value) => typeof value === 'string')
  return `● ${terminalLine(json === '{}' ? name : `${name}: ${subject ?? json}`, 120)}`
}

export function resultLine(content: Content): string {
  const [first = '', ...rest] = textOf(content).trim().split('\n')
  const more = rest.length > 0 ? ` (+${rest.length} ${rest.length === 1 ? 'line' : 'lines'})` : ''
  return `${terminalLine(first, 100) || '(no output)'}${more}`
}

/** Nothing is cut or hidden: this is what a person decides on. */
export const approvalText = ({ name, input }: Approval): string =>
  `${terminalLine(name)} needs approval to run with ${terminalJson(input, 2)}`

export function compactionLine({
  reason,
  tokensBefore,
  tokensAfter,
  stale,
  error,
}: CompactionReport): string {
  if (error !== undefined) return `The context was not compacted: ${error}`
  if (stale) return 'A background summary was dropped, as it was out of date.'
  return `Compacted the context from ${count(tokensBefore)} to ${count(tokensAfter)} tokens (${reason}).`
}
