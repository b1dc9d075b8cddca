import { createHarness, type HarnessOptions } from '../harness/create-harness.js'
import type { Harness } from '../harness/types.js'
import { agentFromFlags } from './agent-from-flags.js'
import type { AgentFlags } from './flags.js'
import { storingRestrictions } from './restrictions.js'
import { terminalText } from './terminal-text.js'

type OnSandbox = NonNullable<HarnessOptions['onSandbox']>

/** Says once which back end commands run in, and how to get a better one. */
export function announceSandbox(print = (line: string) => console.error(terminalText(line))): OnSandbox {
  let hasSaid = false
  return ({ backend, advice }) => {
    if (!hasSaid) print([`Sandbox: ${backend}.`, advice].filter(Boolean).join(' '))
    hasSaid = true
  }
}

/** The harness that a command's flags describe. The caller closes it. */
export async function harnessFromFlags(
  flags: AgentFlags,
  options: Partial<HarnessOptions> = {},
): Promise<Harness> {
  const harness = await createHarness({
    agent: options.agent ?? (await agentFromFlags(flags)),
    store: flags.store,
    onSandbox: announceSandbox(),
    ...options,
  })
  return storingRestrictions(harness, flags)
}
