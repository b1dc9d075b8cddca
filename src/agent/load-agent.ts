import { type Agent, defineAgent } from './define-agent.js'
import { inFile } from './folder/in-file.js'
import type { AgentOptions } from './options.js'

type Options = Partial<AgentOptions>

/**
 * Loads an agent from a folder (`agent.ts`, `instructions.md`, `tools/`, `skills/`) or from one file. This runs
 * its code. `overrides` replace its options, or are a function from its options to those to use.
 */
export async function loadAgent(
  fileOrFolder: string,
  overrides: Options | ((options: Options) => Options | Promise<Options>) = {},
): Promise<Agent> {
  const { readAgentOptions } = await import('./folder/read-folder.js')
  const own = await readAgentOptions(fileOrFolder)
  const options = typeof overrides === 'function' ? await overrides(own) : { ...own, ...overrides }
  const agent = await inFile(fileOrFolder, () => {
    const { model } = options
    if (model === undefined) throw new Error('It names no model. Set `model` in agent.ts, or pass --model.')
    const ownFiles = [...new Set([...(own.ownFiles ?? []), ...(options.ownFiles ?? [])])]
    return defineAgent({ ...options, model, ownFiles })
  })
  // A mistake in a skill should show now, and not at the first turn.
  const { skills } = agent.settings
  if (skills.length > 0) await (await import('./skills/load-skills.js')).loadSkills(skills)
  return agent
}
