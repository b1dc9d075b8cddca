import { type AnyActorRef, fromPromise, type PromiseActorLogic } from 'xstate'
import type { Agent } from '../agent/define-agent.js'
import type { Kit } from '../agent/kit.js'
import type { LiveEvent } from '../conversation/events.js'
import type { TurnActors } from '../machines/types.js'
import type { Model } from '../models/model.js'
import type { Journal } from '../persistence/journal.js'
import type { CallRunner } from './call-runner.js'

/** All that the actors of one loaded session work with. */
export interface Services {
  agent: Agent
  journal: Journal
  calls: CallRunner
  kit(): Promise<Kit>
  /** The turn's model, before any fallback. It throws a `ModelError` if that model is not to be had. */
  turnModel(): Model
  publish(event: LiveEvent): void
}

type System = AnyActorRef['system']

/** One machine serves every session, so an actor finds its session by the system that it runs in. */
const bySystem = new WeakMap<System, Services>()

export function bindServices(system: System, services: Services | undefined): void {
  if (services) bySystem.set(system, services)
  else bySystem.delete(system)
}

export const servicesOf = (system: System): Services => bySystem.get(system) as Services

export type Effect<Name extends keyof TurnActors> = (
  services: Services,
  signal: AbortSignal,
  input: TurnActors[Name]['input'],
) => Promise<TurnActors[Name]['output']>

export const toActor = <Name extends keyof TurnActors>(
  effect: Effect<Name>,
): PromiseActorLogic<TurnActors[Name]['output'], TurnActors[Name]['input']> =>
  fromPromise(({ system, signal, input }) => effect(servicesOf(system), signal, input))

/** The model that the next call goes to. */
export function activeModel({ agent, journal, turnModel }: Services): Model {
  return agent.fallback[(journal.state.progress.turn?.fallback ?? 0) - 1] ?? turnModel()
}
