import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate'

/** One way out of a state. `trigger` is an event's type, `always`, or its actor's `done` or `error`. */
export interface Exit {
  trigger: string
  guard?: string
  target: string
}

export interface StateOutline {
  name: string
  description: string
  exits: Exit[]
}

/** All the exits from one state to another. */
export interface Link {
  from: string
  to: string
  exits: Exit[]
}

export interface RegionOutline {
  name: string
  description: string
  initial: string
  states: StateOutline[]
  /** What a drawing shows: no self-transitions, and none of the shortcuts that would tangle it. */
  links: Link[]
}

/** Almost every state answers these in the same way. */
const isInterruption = (trigger: string): boolean => ['cancel', 'resume', 'reload', 'close'].includes(trigger)

/** A state that only passes control on, to at least this many others, is a switchboard. */
const SWITCHBOARD_EXITS = 5

/** Compares how far down a drawing two states belong: those of `spine` first, the rest as they are defined. */
export function topToBottom(spine: string[], { states }: RegionOutline): (a: string, b: string) => number {
  const order = [...spine, ...states.map(({ name }) => name)]
  return (a, b) => order.indexOf(a) - order.indexOf(b)
}

/** The regions of a parallel machine, as plain data to draw. */
export function outlineOf(machine: AnyStateMachine): RegionOutline[] {
  return Object.values(machine.root.states).map((region) => {
    const states = Object.values(region.states).map(stateOutline)
    const initial = region.initial.target[0]?.key ?? ''
    const links = mainLinks(states, initial)
    return { name: region.key, description: region.description ?? '', initial, states, links }
  })
}

function stateOutline(node: AnyStateNode): StateOutline {
  const transitions = [...(node.always ?? []), ...[...node.transitions.values()].flat()]
  return { name: node.key, description: node.description ?? '', exits: transitions.flatMap(exitsOf) }
}

function exitsOf({ eventType, guard, target = [] }: AnyTransitionDefinition): Exit[] {
  const trigger = eventType.match(/^xstate\.(done|error)\./)?.[1] ?? (eventType || 'always')
  return target.map(({ key }) => ({ trigger, ...(typeof guard === 'string' && { guard }), target: key }))
}

function mainLinks(states: StateOutline[], initial: string): Link[] {
  const all = states.filter((state) => !isSwitchboard(state)).flatMap(linksFrom)
  const links = all.filter(({ exits }) => exits.some(({ trigger }) => !isInterruption(trigger)))
  // An interruption is drawn only where it is the sole way into a state.
  for (const link of all) {
    if (link.to !== initial && !links.some(({ to }) => to === link.to)) links.push(link)
  }
  return links
}

const isSwitchboard = ({ exits }: StateOutline): boolean =>
  exits.length >= SWITCHBOARD_EXITS && exits.every(({ trigger }) => trigger === 'always')

function linksFrom({ name, exits }: StateOutline): Link[] {
  const targets = new Set(exits.map(({ target }) => target).filter((target) => target !== name))
  return [...targets].map((to) => ({ from: name, to, exits: exits.filter(({ target }) => target === to) }))
}
