import { type AnyEventObject, initialTransition, type SnapshotFrom, transition } from 'xstate'
import { applyRecord, EMPTY_LOG, type LogState, toRecord } from '../../conversation/log-state.js'
import type { Entry, LogRecord } from '../../conversation/records.js'
import { startedCalls } from '../../conversation/standing.js'
import { MARK, markedMachine } from './chart.js'
import { eventOf } from './events.js'
import { MOVES, type Move, type MoveName, PRELUDE, SETTINGS } from './script.js'

type MachineSnapshot = SnapshotFrom<typeof markedMachine>

/** One move of a path, and what the machine makes of it. */
export interface TurnStep {
  move: MoveName
  /** The machine's state after it. */
  state: { turn: string; summary: string }
  /** The types of the records that it adds to the log. */
  records: LogRecord['type'][]
  /** The names of the transitions that it takes. */
  transitions: string[]
}

/** A session with no effects: the real machine and the real fold, with moves in place of the actors. */
export interface World {
  machine: MachineSnapshot
  /** The machine at the latest commit. */
  stored: MachineSnapshot
  log: LogState
  measured: LogState
  /** The log when the background summary began. */
  summarized: LogState
  isClosed: boolean
  step?: TurnStep
}

/** The world after a move, or `undefined` if the move cannot be made or changes nothing. */
export function after(world: World, name: MoveName): World | undefined {
  const move: Move = MOVES[name]
  const isDraining =
    world.machine.value.turn === 'closing' && startedCalls(world.log.progress.turn).length > 0
  if (world.isClosed && move.type !== 'restart' && !(move.type === 'endTool' && isDraining)) return undefined
  // `open` resolves only once a restored `finishing` is over.
  const isOpening = world.step?.move.includes('restarts') && world.machine.value.turn === 'finishing'
  if (isOpening && move.type !== 'pass') return undefined
  const isBackground = move.type === 'summary' && move.actor === 'summarize'
  const log = isBackground ? world.summarized : world.log
  const event = eventOf(move, {
    log,
    measured: world.measured,
    actors: Object.keys(world.machine.children).filter((id) => world.machine.children[id]),
  })
  if (!event) return undefined

  const step: TurnStep = { move: name, state: world.machine.value, records: [], transitions: [] }
  let next: World = {
    ...world,
    step,
    isClosed: move.type === 'close' || (world.isClosed && move.type !== 'restart'),
  }
  const send = (sent: AnyEventObject) => take(next, transition(markedMachine, next.machine, sent as never))
  if (move.type === 'restart') {
    const input = { progress: world.log.progress, settings: SETTINGS }
    next = move.snapshot
      ? { ...next, machine: world.stored }
      : take(next, initialTransition(markedMachine, input))
    next.measured = world.log
  }
  next = send(event)
  if (move.type === 'unload') next = send({ type: 'resume' })
  return step.transitions.length > 0 ? next : undefined
}

/** Takes the outcome of one event into the world and its step. */
function take(
  world: World,
  [machine, actions]: [MachineSnapshot, readonly { type: string; params?: unknown }[]],
): World {
  const next = { ...world, machine }
  const step = next.step as TurnStep
  for (const { type, params } of actions) {
    if (type === MARK) step.transitions.push(params as string)
    for (const entry of type === 'log' ? (params as Entry[]) : []) {
      next.log = applyRecord(next.log, toRecord(next.log, entry, 0))
      step.records.push(entry.type)
    }
  }
  step.state = machine.value
  if (next.log !== world.log) next.stored = machine
  if (machine.children.measure !== world.machine.children.measure) next.measured = next.log
  if (machine.children.summarize !== world.machine.children.summarize) next.summarized = next.log
  return next
}

/** Every world along some moves, from a new session on. */
export function walk(moves: readonly MoveName[]): World[] {
  const [machine] = initialTransition(markedMachine, { settings: SETTINGS })
  let world: World = {
    machine,
    stored: machine,
    log: EMPTY_LOG,
    measured: EMPTY_LOG,
    summarized: EMPTY_LOG,
    isClosed: false,
  }
  return [...PRELUDE, ...moves].map((name, index) => {
    const next = Object.hasOwn(MOVES, name) ? after(world, name) : undefined
    if (!next)
      throw new Error(
        `Move ${index + 1 - PRELUDE.length} of the path, "${name}", cannot be made in ${JSON.stringify(world.machine.value)}.`,
      )
    world = next
    return next
  })
}
