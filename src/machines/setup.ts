import { assign, enqueueActions, fromPromise, type PromiseActorLogic, raise, setup } from 'xstate'
import { advance } from '../conversation/progress.js'
import type { Entry } from '../conversation/records.js'
import { entriesOf } from './actions.js'
import { guards } from './guards.js'
import { type Moment, sent } from './payloads.js'
import type { TurnActors, TurnContext, TurnEvent, TurnInput } from './types.js'

type Actors = {
  [Name in keyof TurnActors]: PromiseActorLogic<TurnActors[Name]['output'], TurnActors[Name]['input']>
}

const ACTOR_NAMES = [
  'measure',
  'callModel',
  'waitUntil',
  'askErrorHook',
  'runTools',
  'abortTools',
  'drainTools',
  'compact',
  'summarize',
  'commit',
] satisfies (keyof TurnActors)[]

const notProvided = (name: string) =>
  fromPromise(() =>
    Promise.reject(new Error(`The actor "${name}" is missing. Give it with turnMachine.provide.`)),
  )

/** Folds an action's entries into the context and hands them to `log`, so the context always follows from the log. */
const recording = (toEntries: (moment: Moment) => Entry[]) =>
  enqueueActions<
    TurnContext,
    TurnEvent,
    undefined,
    TurnEvent,
    never,
    { type: 'log'; params: Entry[] },
    never,
    never,
    never
  >(({ context, event, enqueue }) => {
    const entries = toEntries({ context, event })
    if (entries.length === 0) return
    enqueue.assign(entries.reduce(advance, context))
    enqueue({ type: 'log', params: entries })
  })

const recordingActions = Object.fromEntries(
  Object.entries(entriesOf).map(([name, toEntries]) => [name, recording(toEntries)]),
) as Record<keyof typeof entriesOf, ReturnType<typeof recording>>

export const turnSetup = setup({
  types: {} as { context: TurnContext; events: TurnEvent; input: TurnInput | undefined },
  actors: Object.fromEntries(ACTOR_NAMES.map((name) => [name, notProvided(name)])) as unknown as Actors,
  guards,
  actions: {
    ...recordingActions,
    /** Queues entries for the next commit. The harness provides it. */
    log: (_, _entries: Entry[]) => {},
    cancelForInterrupt: raise({ type: 'cancel' }),
    loadProgress: assign((moment) => ({
      // `assign` merges, and a member that is gone must not stay.
      ...Object.fromEntries(Object.keys(moment.context).map((key) => [key, undefined])),
      settings: moment.context.settings,
      ...sent(moment, 'reload').progress,
    })),
  },
})
