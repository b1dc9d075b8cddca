import { inspect } from 'node:util'
import type { AnyStateMachine } from 'xstate'
import { isInterruption, type Link, outlineOf, type RegionOutline, rankOf } from './outline.js'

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
    '  %% Left out: self-transitions, most of cancel, close, resume and reload, and the exits of resuming.',
    ...outlineOf(machine).flatMap(mermaidRegion),
  ].join('\n')
}

/** Mermaid ranks states in the order in which it meets them. */
function mermaidRegion(region: RegionOutline): string[] {
  const { name, initial, links } = region
  const byRank = (a: string, b: string) => rankOf(a, region) - rankOf(b, region)
  const arrows = links
    .toSorted((a, b) => byRank(a.from, b.from) || byRank(a.to, b.to))
    .map((link) => `    ${link.from} --> ${link.to}: ${labelOf(link)}`)
  return [`  state ${name} {`, `    [*] --> ${initial}`, ...arrows, '  }']
}

/** The last of several exits is the usual one: those before it are its exceptions. */
function labelOf({ exits }: Link): string {
  const own = exits.filter(({ trigger }) => !isInterruption(trigger))
  const { trigger = '', guard = trigger } =
    own.findLast((exit) => exit.trigger === own[0]?.trigger) ?? exits[0] ?? {}
  const label = ['always', 'done', 'error'].includes(trigger) ? guard : trigger
  return own.length > 1 && label === guard && guard !== trigger ? `${label}, …` : label
}

/** The ways to print a machine. */
export const FORMATS = { source: asSource, json: asJson, mermaid: asMermaid }
