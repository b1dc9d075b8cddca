import { type Content, type ToolCall, textOf } from '../../conversation/messages.js'
import type { Approval, CompactionReport } from '../../conversation/records.js'
import type { Usage } from '../../conversation/usage.js'
import { terminalEscaped, terminalJson, terminalLine } from '../terminal-text.js'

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

/** The first line, and the last if it is a note such as the exit code. */
export function resultLine(content: Content): string {
  const [first = '', ...rest] = textOf(content).trim().split('\n')
  const note = /^\[.*\]$/.test(rest.at(-1) ?? '') ? terminalLine(rest.pop() ?? '', 60) : ''
  const more = rest.length > 0 && `(+${rest.length} ${rest.length === 1 ? 'line' : 'lines'})`
  return [terminalLine(first, 100) || '(no output)', more, note].filter(Boolean).join(' ')
}

/** Nothing is cut or hidden, and no value can pass for another field: this is what a person decides on. */
export function approvalText({ name, input }: Approval): string {
  const fields = Object.entries(Object(input)).map(([key, value]) => {
    const isBlock = typeof value === 'string' && value.includes('\n')
    const shown = isBlock
      ? `\n${terminalEscaped(value.replaceAll('\t', '    '))}`.replaceAll('\n', '\n  │ ')
      : ` ${terminalJson(value)}`
    return `  ${terminalJson(key).slice(1, -1)}:${shown}`
  })
  return [`${terminalLine(name)} needs approval.`, ...fields].join('\n')
}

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
