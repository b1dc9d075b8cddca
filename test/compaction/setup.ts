import { scriptedModel } from 'turnwise/testing'
import { filler, start } from '../support/agent.ts'

/** A session whose model enforces its window, with the reports that `onCompact` got. */
export async function compacting({
  script = () => 'Done.',
  model: modelOptions,
  compaction,
  store,
  ...options
} = {}) {
  const model = scriptedModel(script, { contextWindow: 10_000, enforceWindow: true, ...modelOptions })
  const reports = []
  const agent = {
    model,
    compaction: { onCompact: (report) => reports.push(report), ...compaction },
    ...options,
  }
  const started = await start(agent, { store })
  /** Sends one turn of each size, named "turn 1" and so on, and lets compactions end. */
  let turns = 0
  const chat = async (...sizes) => {
    for (const size of sizes) await started.session.send(`turn ${++turns} ${filler(size)}`)
  }
  return { ...started, agent, model, reports, chat }
}

/** The start of each message that a request holds after the system prompt. */
export const outline = (request) =>
  request.messages
    .slice(1)
    .map(({ role, content }) =>
      role === 'user'
        ? (/^turn \d+/.exec(content)?.[0] ?? /Summary \d+/.exec(content)?.[0] ?? content)
        : role,
    )
