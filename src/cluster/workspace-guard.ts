import { opendir } from 'node:fs/promises'
import { hostname } from 'node:os'
import { TurnwiseError } from '../conversation/errors.js'
import type { Host } from '../harness/host.js'
import type { Database } from '../persistence/postgres/database.js'
import { digest } from '../persistence/postgres/digest.js'
import type { SessionInfo } from '../persistence/store.js'

/** Keeps on record whether a session's workspace has files, so that a node which sees none knows that it is blind. */
export class WorkspaceGuard {
  private constructor(
    private readonly db: Database,
    private readonly id: string,
    private readonly path: string,
    private hasFiles: boolean,
  ) {}

  /** Throws if this node cannot see the session's files. A user's own `Sandbox` keeps them where it likes. */
  static async check(
    db: Database,
    host: Host,
    { id, meta }: SessionInfo,
  ): Promise<WorkspaceGuard | undefined> {
    if (typeof host.agent.settings.sandbox.backend !== 'string') return undefined
    const path = await host.workspaces.pathOf({ sessionId: id, meta })
    const hasFiles =
      (await db.query('SELECT FROM sessions WHERE key = $1 AND has_files', digest(id))).length > 0
    if (hasFiles && !(await holdsFiles(path)))
      throw new TurnwiseError(
        'workspace_missing',
        `Session ${JSON.stringify(id)} has files in its workspace, but ${path} is missing or empty on ${hostname()}. Share that folder between all nodes or, if its files are gone for good, put any file in it.`,
      )
    return new WorkspaceGuard(db, id, path, hasFiles)
  }

  /** Call it before a tool's result is stored. With no `epoch`, it is for a session that has no owner yet. */
  async look(epoch?: number): Promise<void> {
    // A folder that has vanished was unmounted, not emptied.
    const hasFiles = (await holdsFiles(this.path)) ?? this.hasFiles
    if (hasFiles === this.hasFiles) return
    const sql = 'UPDATE sessions SET has_files = $2 WHERE key = $1 AND ($3::bigint IS NULL OR epoch = $3)'
    await this.db.query(sql, digest(this.id), hasFiles, epoch)
    this.hasFiles = hasFiles
  }
}

/** Nothing, if there is no folder to read. */
async function holdsFiles(path: string): Promise<boolean | undefined> {
  try {
    for await (const _ of await opendir(path, { bufferSize: 1 })) return true
    return false
  } catch {
    return undefined
  }
}
