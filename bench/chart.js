// Draws the workloads that run beside the peers: node bench/chart.js results.json docs/performance.svg
import { readFileSync, writeFileSync } from 'node:fs'
import { program } from 'commander'
import { figureText, round } from './runner/table.js'
import { PEERS } from './subjects/names.js'

const NAMES = {
  turnwise: 'turnwise',
  pi: 'pi',
  agents: 'Agents SDK',
  langgraph: 'LangGraph',
  floor: 'bare loop',
}
const COLUMNS = 3
const PANEL = { width: 290, height: 170, label: 78, bar: 150, line: 21 }
const MARGIN = 18

// It has a background of its own, as a page's theme may differ from the system's.
const STYLE = `
  svg { --back: #fff; --text: #1f2328; --soft: #59636e; --ours: #0969da; --peer: #9aa4af; font: 12px system-ui, sans-serif }
  @media (prefers-color-scheme: dark) { svg { --back: #0d1117; --text: #f0f6fc; --soft: #9198a1; --ours: #4493f8; --peer: #59636e } }
  text { fill: var(--text) } rect { fill: var(--peer) } .back { fill: var(--back) } .soft { fill: var(--soft) }
  .head, text.turnwise { font-weight: 600 } .head { font-size: 13px }
  rect.turnwise { fill: var(--ours) } rect.floor { fill: none; stroke: var(--peer) }`

const escaped = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')
const label = (x, y, kind, text) => `<text x="${x}" y="${y}" class="${kind}">${escaped(text)}</text>`

function panel(row, index) {
  const longest = Math.max(...Object.values(row.figures))
  const bars = Object.entries(row.figures).flatMap(([name, figure], line) => {
    const y = 54 + line * PANEL.line
    const width = Math.max(1, Math.round((PANEL.bar * figure) / longest))
    return [
      label(0, y, name, NAMES[name]),
      `<rect x="${PANEL.label}" y="${y - 11}" width="${width}" height="14" rx="2" class="${name}"/>`,
      label(PANEL.label + width + 6, y, name, figureText(row, name)),
    ]
  })
  const place = [(index % COLUMNS) * PANEL.width, Math.floor(index / COLUMNS) * PANEL.height]
  return [
    `<g transform="translate(${place.map((offset) => offset + MARGIN)})">`,
    label(0, 12, 'head', `${row.workload}: ${row.measure}`),
    label(0, 30, 'soft', `${row.moreIsBetter ? 'More' : 'Less'} is better. Lead: ${round(row.ratio)}×`),
    ...bars,
    '</g>',
  ].join('\n')
}

const [input, output] = program.argument('<results.json>').argument('<chart.svg>').parse().args
const rows = JSON.parse(readFileSync(input, 'utf8')).rows.filter(
  ({ figures, target }) => target && PEERS.some((peer) => peer in figures),
)
if (rows.length === 0) program.error(`${input} has no figures of peers. Run the benchmarks without --alone.`)
const width = COLUMNS * PANEL.width + MARGIN
const height = Math.ceil(rows.length / COLUMNS) * PANEL.height + MARGIN
writeFileSync(
  output,
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>The overhead of turnwise beside its peers, and its lead over the best of them</title>
<style>${STYLE}\n</style>
<rect width="100%" height="100%" rx="6" class="back"/>
${rows.map(panel).join('\n')}
</svg>\n`,
)
