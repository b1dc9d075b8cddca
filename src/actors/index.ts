import { fromPromise } from 'xstate'
import { turnMachine } from '../machines/turn.js'
import type { TurnActors } from '../machines/types.js'
import { callModel } from './call-model.js'
import { compact, summarize } from './compact.js'
import { measure } from './measure.js'
import { askErrorHook, waitUntil } from './recovery.js'
import { type Effect, servicesOf } from './services.js'
import { abortTools, drainTools, runTools } from './tools.js'

export type Effects = { [Name in keyof TurnActors]: Effect<Name> }

export const effects: Effects = {
  measure,
  callModel,
  waitUntil,
  askErrorHook,
  runTools,
  abortTools,
  drainTools,
  compact,
  summarize,
  commit: ({ journal }, signal) => journal.committed(signal).then(() => undefined),
}

/** The turn machine, with each effect as an actor and its entries going to the session's journal. */
export function machineWith(given: Effects): typeof turnMachine {
  const actors = Object.entries(given).map(([name, effect]) => [
    name,
    fromPromise(
      ({ system, signal, input }) => effect(servicesOf(system), signal, input as never) as Promise<unknown>,
    ),
  ])
  return turnMachine.provide({
    actors: Object.fromEntries(actors),
    actions: {
      log: ({ system }, entries) => {
        const { journal, calls, trace } = servicesOf(system)
        for (const entry of entries) {
          journal.append(entry)
          trace?.note(entry)
          if (entry.type === 'tool.ended' || entry.type === 'tool.suspended') calls.forget(entry.callId)
        }
      },
    },
  })
}

export const liveTurnMachine: typeof turnMachine = machineWith(effects)
