import type { InspectionEvent } from 'xstate'
import type { turnMachine } from '../machines/turn.js'
import type { TurnSettings } from '../machines/types.js'
import type { GroupCommit } from '../persistence/group-commit.js'
import type { SessionSandbox, SessionSandboxSetup } from '../sandbox/session-sandbox.js'
import type { McpServers } from '../tools/mcp/servers.js'
import type { LoadedSession } from './loaded-session.js'
import type { ReadHost } from './reader.js'
import type { Tracing } from './telemetry/tracing.js'
import type { Workspaces } from './workspaces.js'

/** What a subagent's session takes from the session that runs it. */
export interface Parent {
  id: string
  sandbox: SessionSandbox
  place: SessionSandboxSetup
  limits: TurnSettings['limits']
}

/** What all sessions of one harness share. */
export interface Host extends ReadHost {
  machine: typeof turnMachine
  group: GroupCommit
  workspaces: Workspaces
  /** The sessions that this harness owns now. */
  loaded: Map<string, LoadedSession>
  idleMs: number
  mcp: McpServers
  tracing?: Tracing
  parent?: Parent
  inspect?(event: InspectionEvent): void
  onSandbox?: SessionSandboxSetup['onStart']
}
