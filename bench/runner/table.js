import { isMet } from './rows.js'

export const round = (number) => number.toLocaleString('en', { maximumSignificantDigits: 3 })

const targetText = (target) => (target ? (target.atLeast ? `≥ ${target.atLeast}` : `≤ ${target.atMost}`) : '')

/** The figure of a run that was cut short is only a bound. */
export function figureText({ figures, cutShort = [], moreIsBetter }, name) {
  const bound = cutShort.includes(name) ? (moreIsBetter ? '<' : '>') : ''
  return bound + round(figures[name])
}

/** The rows as a Markdown table, which also reads well in a terminal. */
export function table(rows) {
  const head = ['workload', 'measure', 'ratio', 'target', 'met', 'medians']
  const body = rows.map((row) => [
    row.workload,
    row.measure,
    row.ratio === undefined ? '' : round(row.ratio),
    targetText(row.target),
    { true: 'yes', false: 'NO' }[isMet(row)] ?? '',
    Object.keys(row.figures)
      .map((name) => `${name} ${figureText(row, name)}`)
      .join(', '),
  ])
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((cells) => cells[column].length)))
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n')
}
