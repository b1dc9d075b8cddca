import type { AnyActorRef } from 'xstate'
import type { Agent } from '../agent/define-agent.js'
import type { Kit } from '../agent/kit.js'
import type { LiveEvent } from '../conversation/events.js'
import type { CompactionReason, Entry } from '../conversation/records.js'
import type { TurnActors } from '../machines/types.js'
import type { Model } from '../models/model.js'
import type { Journal } from '../persistence/journal.js'
import type { CallRunner } from './call-runner.js'

/** Makes a session's OpenTelemetry spans. */
export interface Trace {
  /** Told of each entry once it is in the journal. */
  note(entry: Entry): void
  /** The model with a span for each call, under the turn or under a compaction. */
  model(model: Model, compaction?: CompactionReason): Model
  /** Runs a tool so that the spans that it starts nest under its own. */
  inCall<Result>(callId: string, run: () => Result): Result
  close(): void
}

/** All that the actors of one loaded session work with. */
export interface Services {
  agent: Agent
  journal: Journal
  calls: CallRunner
  kit(): Promise<Kit>
  /** The turn's model, before any fallback. It throws a `ModelError` if that model is not to be had. */
  turnModel(): Model
  publish(event: LiveEvent): void
  trace?: Trace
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

/** The model that the next call goes to. */
export function activeModel({ agent, journal, turnModel }: Services): Model {
  return agent.fallback[(journal.state.progress.turn?.fallback ?? 0) - 1] ?? turnModel()
}
