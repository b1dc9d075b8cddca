import type { SessionHost } from '../harness/types.js'
import { isPostgresUrl } from '../persistence/postgres/address.js'
import { agentFromFlags } from './agent-from-flags.js'
import { misuse } from './failure.js'
import type { AgentFlags } from './flags.js'
import { announceSandbox, harnessFromFlags } from './harness-from-flags.js'
import { storingRestrictions } from './restrictions.js'

/** A node of a cluster where the store is Postgres, and else a harness. The caller closes it. */
export async function hostFromFlags(flags: AgentFlags & { concurrency?: number }): Promise<SessionHost> {
  const { store = '', concurrency } = flags
  if (isPostgresUrl(store)) {
    const { createCluster } = await import('../cluster/create-cluster.js')
    const agent = await agentFromFlags(flags)
    const onSandbox = announceSandbox()
    return storingRestrictions(await createCluster({ agent, store, concurrency, onSandbox }), flags)
  }
  if (concurrency !== undefined)
    throw misuse('--concurrency is for a cluster. Give --store a postgres:// URL.')
  return harnessFromFlags(flags)
}
