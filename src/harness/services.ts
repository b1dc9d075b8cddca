import { CallRunner } from '../actors/call-runner.js'
import type { Services } from '../actors/services.js'
import { kitLoader } from '../agent/kit.js'
import { budgetOf } from '../compaction/budget.js'
import type { Message } from '../conversation/messages.js'
import type { Journal } from '../persistence/journal.js'
import type { Sandbox } from '../sandbox/sandbox.js'
import type { SessionSandboxSetup } from '../sandbox/session-sandbox.js'
import { outputLimitFor } from '../tools/output.js'
import type { Children } from './children.js'
import type { Host } from './host.js'
import type { ModelChoice } from './model-choice.js'
import { StoreReader } from './reader.js'

const TRANSCRIPT_PAGE = 2000

/** Wires one loaded session's journal, tools and models together for its actors. */
export function createServices(
  host: Host,
  place: SessionSandboxSetup,
  {
    journal,
    sandbox,
    models,
    children,
  }: { journal: Journal; sandbox: Sandbox; models: ModelChoice; children: Children },
): Services {
  const { agent, hub } = host
  const { sessionId, meta } = place
  const kit = kitLoader({ agent, sandbox, place, mcp: host.mcp }, () => journal.state.turnId)
  const trace = host.tracing?.(agent, sessionId, journal)

  async function* transcript(): AsyncGenerator<readonly Message[]> {
    const reader = new StoreReader({ ...host, checkOpen: () => {} }, sessionId, meta)
    for (let after: number | undefined = 0; after !== undefined; ) {
      const page = await reader.transcriptPage({ after, limit: TRANSCRIPT_PAGE })
      yield page.messages
      after = page.next
    }
  }

  const outputLimit = () => {
    const { turnModel = agent.model.ref, learnedWindow } = journal.state.conversation
    return outputLimitFor(budgetOf(agent.settings.compaction, turnModel, learnedWindow).window)
  }

  return {
    agent,
    journal,
    kit,
    trace,
    calls: new CallRunner({
      web: agent.settings.web,
      sessionId,
      meta,
      sandbox,
      journal,
      kit,
      trace,
      outputLimit,
      transcript,
      delegate: (...call) => children.run(...call),
    }),
    turnModel: () => {
      const { conversation, progress } = journal.state
      return models.find(progress.turn ? conversation.turnModel : conversation.chosenModel)
    },
    publish: (event) => hub.publish({ ...event, sessionId, turnId: journal.state.turnId }),
  }
}
