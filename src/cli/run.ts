import type { AgentFlags } from './flags.js'
import { harnessFromFlags } from './harness-from-flags.js'

export async function run(words: string[], flags: AgentFlags & { session?: string }): Promise<void> {
  const harness = await harnessFromFlags(flags)
  const session = await harness.open(flags.session ?? crypto.randomUUID())
  console.log((await session.send(words.join(' '))).text)
  await harness.close()
}
