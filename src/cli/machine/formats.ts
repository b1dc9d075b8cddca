import { inspect } from 'node:util'
import type { AnyStateMachine } from 'xstate'
import { outlineOf, type RegionOutline, topToBottom } from './outline.js'

/** JSON drops the functions that make the context and the actors' inputs. Guards and actions are names. */
const asJson = ({ config }: AnyStateMachine): string => JSON.stringify(config, null, 2)

function asSource(machine: AnyStateMachine): string {
  const literal = inspect(JSON.parse(asJson(machine)), { depth: null, breakLength: 110, compact: 2 }).replace(
    / +$/gm,
    '',
  )
  return `import { createMachine } from 'xstate'\n\nexport const turnMachine = createMachine(${literal})`
}

function asMermaid(machine: AnyStateMachine): string {
  return [
    'stateDiagram-v2',
    '  %% Left out: guards, self-transitions, most of cancel, close, resume and reload, and the exits of resuming.',
    ...outlineOf(machine).flatMap(mermaidRegion),
  ].join('\n')
}

/** Mermaid ranks states as it meets them, and this order gives the fewest crossings. */
const MERMAID_SPINE = ['idle', 'preparing', 'callingModel', 'retrying', 'compacting', 'handlingError']

function mermaidRegion(region: RegionOutline): string[] {
  const { name, initial, links } = region
  const byRank = topToBottom(MERMAID_SPINE, region)
  const arrows = links
    .toSorted((a, b) => byRank(a.from, b.from) || byRank(a.to, b.to))
    .map((link) => `    ${link.from} --> ${link.to}`)
  return [`  state ${name} {`, `    [*] --> ${initial}`, ...arrows, '  }']
}

/** The ways to print a machine. */
export const FORMATS = { source: asSource, json: asJson, mermaid: asMermaid }
