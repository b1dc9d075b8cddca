import type { InspectionEvent } from 'xstate'
import type { GroupCommit } from '../persistence/group-commit.js'
import type { SessionSandboxSetup } from '../sandbox/session-sandbox.js'
import type { LoadedSession } from './loaded-session.js'
import type { ReadHost } from './reader.js'
import type { Workspaces } from './workspaces.js'

/** What all sessions of one harness share. */
export interface Host extends ReadHost {
  group: GroupCommit
  workspaces: Workspaces
  /** The sessions that this harness owns now. */
  loaded: Map<string, LoadedSession>
  idleMs: number
  inspect?(event: InspectionEvent): void
  onSandbox?: SessionSandboxSetup['onStart']
}
