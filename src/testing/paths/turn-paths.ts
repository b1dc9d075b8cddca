import type { ActorLogic, Snapshot } from 'xstate'
import { getShortestPaths } from 'xstate/graph'
import { MOVES, type MoveName, PRELUDE } from './script.js'
import { ENDINGS, THEMES, type Theme } from './themes.js'
import { after, type TurnStep, type World, walk } from './world.js'

/** A way through the turn machine, for `playPath`. */
export interface TurnPath {
  /** Its moves in words. `turnPath(name)` gives the path back. */
  name: string
  steps: TurnStep[]
}

type Node = Snapshot<undefined> & { world: World; left: Theme; from?: string }

const SEPARATOR = ', '

/** The path with this name, such as one that a failure printed. */
export function turnPath(name: string): TurnPath {
  const worlds = walk(name.split(SEPARATOR) as MoveName[]).slice(PRELUDE.length)
  return { name, steps: worlds.map(({ step }) => step as TurnStep) }
}

/** Paths that between them take every transition of the turn machine, and each kind of move from each state. */
export function turnPaths(): TurnPath[] {
  const shortest = new Map<string, string[]>()
  for (const theme of THEMES) {
    for (const { state, steps } of search(theme)) {
      const moves = steps.slice(1).map(({ event }) => event.type)
      // A second failure gets a path of its own, even if the machine takes it as it took the first.
      const failures = moves.filter((move) => move === moves.at(-1) && MOVES[move].type === 'fail').length
      const kind = JSON.stringify([state.from, state.world.step, failures])
      if (moves.length > 0 && moves.length < (shortest.get(kind)?.length ?? Infinity))
        shortest.set(kind, moves)
    }
  }
  const names = [...new Set([...shortest.values()].map((moves) => moves.join(SEPARATOR)))]
  const isPrefix = (name: string) => names.some((other) => other.startsWith(name + SEPARATOR))
  return names.filter((name) => !isPrefix(name)).map(turnPath)
}

function search(theme: Theme) {
  const start: Node = {
    status: 'active',
    output: undefined,
    error: undefined,
    world: walk([]).at(-1) as World,
    left: theme,
  }
  const logic: ActorLogic<Node, { type: MoveName }> = {
    getInitialSnapshot: () => start,
    getPersistedSnapshot: (node) => node,
    transition(node, { type: move }) {
      const world = after(node.world, move)
      if (!world) return node
      const times = node.left[move]
      return {
        ...node,
        world,
        from: JSON.stringify(node.world.machine.value),
        left: times ? { ...node.left, [move]: times - 1 } : {},
      }
    },
  }
  return getShortestPaths(logic, {
    events: ({ left }) => {
      const moves = Object.keys(left).filter((move) => left[move as MoveName]) as MoveName[]
      return moves.length > 0 ? [...new Set([...moves, ...ENDINGS])].map((type) => ({ type })) : []
    },
    serializeState,
  })
}

/** Two nodes are one if they differ only in ids and in what the guards never read. */
function serializeState({ world, left, from }: Node): string {
  const { step, machine, stored, log, measured, isClosed } = world
  if (Object.keys(left).length === 0) return JSON.stringify([from, step])
  const { queue, turn, summary, compacting, compactNext, lastReply } = log.progress
  const calls = turn?.calls.map(({ status, awaiting, safe }) => [status, awaiting.length, safe])
  const inTurn = turn && [
    turn.steps,
    turn.fallback,
    turn.call,
    turn.resumes,
    calls,
    summary?.turnId === turn.id,
  ]
  const summaries = [
    summary?.status,
    log.conversation.cut !== undefined,
    log.conversation.turnModel,
    measured.progress.summary?.status,
  ]
  return JSON.stringify([
    from,
    step,
    machine.value,
    stored.value,
    left,
    isClosed,
    queue.map(({ mode }) => mode),
    inTurn,
    summaries,
    compacting,
    compactNext,
    lastReply,
  ])
}
