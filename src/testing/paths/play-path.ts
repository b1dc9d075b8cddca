import { deepStrictEqual } from 'node:assert'
import { randomUUID } from 'node:crypto'
import type { Agent } from '../../agent/define-agent.js'
import { messageOf } from '../../conversation/errors.js'
import type { Json } from '../../conversation/messages.js'
import type { Session } from '../../harness/types.js'
import { openStore } from '../../persistence/open-store.js'
import type { Store } from '../../persistence/store.js'
import type { ScriptedRequest } from '../scripted-model-steps.js'
import { sortOwnCalls, type ToolRun } from './cast.js'
import { checkInvariants, type Outcome } from './invariants.js'
import { MOVES, PRELUDE } from './script.js'
import { Stage } from './stage.js'
import type { TurnPath } from './turn-paths.js'
import { WatchedStore } from './watched-store.js'
import { type TurnStep, walk } from './world.js'

/** What your own assertions get. */
export interface PathMoment {
  /** The step that was just made. There is none once the session has run to its end. */
  step?: TurnStep
  /** Given once the session has run to its end. */
  session?: Session
  records: Outcome['records']
  requests: readonly ScriptedRequest[]
  runs: readonly ToolRun[]
}

/** The second argument of `playPath`. */
export interface PlayOptions {
  /** Its instructions and tools are kept. The path decides what the model says, and the limits and sizes. */
  agent: Agent
  /** An input for each of your own tools that the model should call: a plain, a safe and a guarded one at most. */
  calls?: Record<string, Json>
  /** `':memory:'` by default. */
  store?: string | Store
  /** Also crashes after every commit, and reopens with and without the snapshot. */
  crashes?: boolean
  /** Your assertions. It is called after each step, and at the end of the path and of each crash. */
  check?(moment: PathMoment): unknown
}

/** Plays a path against a real harness, and rejects with its story if anything is not as it should be. */
export async function playPath(path: TurnPath, options: PlayOptions): Promise<{ crashPoints: number }> {
  const { agent, store: given = ':memory:', check } = options
  const ownCalls = await sortOwnCalls(agent, options.calls ?? {})
  const real = typeof given === 'string' ? await openStore(given) : given
  const id = `path-${randomUUID()}`
  let reached = 0
  let scene = ''

  async function onStage<Result>(play: (stage: Stage) => Promise<Result>): Promise<Result> {
    const stage = new Stage(agent, ownCalls, new WatchedStore(real, id))
    try {
      return await play(stage)
    } finally {
      await stage.kill()
      await stage.store.remove(agent.name)
    }
  }

  async function finish(stage: Stage): Promise<Outcome> {
    const outcome = await stage.finish()
    checkInvariants(outcome)
    await check?.({
      session: outcome.session,
      records: outcome.records,
      runs: stage.runs,
      requests: stage.model.requests,
    })
    return outcome
  }

  async function playSteps(stage: Stage) {
    let firstCrashPoint = 0
    await stage.start({ snapshot: true })
    for (const [index, step] of [
      ...walk([]).map((world) => world.step as TurnStep),
      ...path.steps,
    ].entries()) {
      reached = index - PRELUDE.length
      if (reached === 0) firstCrashPoint = stage.store.commits.length + 1
      const seq = stage.store.records.length
      await stage.make(MOVES[step.move])
      await stage.reach(step, seq)
      if (reached >= 0)
        await check?.({
          step,
          records: stage.store.records,
          runs: stage.runs,
          requests: stage.model.requests,
        })
    }
    reached = path.steps.length
    scene = 'Then the session ran to its end.'
    await finish(stage)
    return { commits: [...stage.store.commits], runs: stage.runs, firstCrashPoint }
  }

  try {
    const { commits, runs, firstCrashPoint } = await onStage(playSteps)
    if (!options.crashes) return { crashPoints: 0 }
    for (let count = firstCrashPoint; count <= commits.length; count++) {
      const reopen = (snapshot: boolean) =>
        onStage(async (stage) => {
          const last = commits[count - 1]?.records.map(({ body }) => JSON.parse(body).type).join(', ')
          scene = `It crashed after commit ${count} (${last}), and was reopened ${snapshot ? 'with' : 'without'} its snapshot.`
          await stage.store.restore(commits.slice(0, count), agent.name)
          // The worst moment to die is just before the next commit, when all that this one allowed has been done.
          stage.runs.push(...runs.filter((run) => run.commits <= count))
          const earlierRuns = stage.runs.length
          await stage.start({ snapshot })
          const { transcript } = await finish(stage)
          // The user's own tool may give another result each time that it runs.
          const ranOwnTool = stage.runs.slice(earlierRuns).some(({ name }) => agent.tools.has(name))
          return ranOwnTool
            ? transcript.map(({ role }) => role)
            : [stage.model.rawRequests, transcript.map(({ content }) => content)]
        })
      deepStrictEqual(
        await reopen(true),
        await reopen(false),
        'The session went on differently with and without its snapshot.',
      )
    }
    return { crashPoints: commits.length + 1 - firstCrashPoint }
  } catch (cause) {
    throw new Error(tellStory(path, reached, scene, messageOf(cause)), { cause })
  } finally {
    if (real !== given) await real.close()
  }
}

function tellStory({ name, steps }: TurnPath, reached: number, scene: string, fault: string): string {
  const lines = steps.slice(0, Math.max(0, reached + 1)).map(({ move, state }, index) => {
    const summary = state.summary === 'none' ? '' : `, summary ${state.summary}`
    return `${index === reached ? '✗' : ' '} ${index + 1}. ${move} → ${state.turn}${summary}`
  })
  const opening = reached < 0 ? 'It failed in the ordinary turn that comes before each path.' : ''
  return [
    fault,
    '',
    ...[opening, ...lines, scene].filter(Boolean),
    '',
    `To replay it: playPath(turnPath(${JSON.stringify(name)}), options)`,
  ].join('\n')
}
