import type { Trace } from '../../actors/services.js'
import type { Agent } from '../../agent/define-agent.js'
import type { Journal } from '../../persistence/journal.js'

export type Tracing = (agent: Agent, sessionId: string, journal: Journal) => Trace

/** Where @opentelemetry/api keeps what an SDK has registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1')

/** Loads the tracing code only if the agent asks for it or the app has registered a tracer provider. */
export async function loadTracing({ settings: { telemetry } }: Agent): Promise<Tracing | undefined> {
  if (!(telemetry ?? Reflect.get(globalThis, REGISTRY)?.trace)) return undefined
  const { SessionTrace } = await import('./session-trace.js')
  const withContent = typeof telemetry === 'object' && telemetry.content
  return (agent, sessionId, journal) => new SessionTrace(agent, sessionId, journal, withContent)
}
