import { hash, randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Agent } from '../agent/define-agent.js'
import type { SessionIdentity } from '../agent/options.js'
import { messageOf, TurnwiseError } from '../conversation/errors.js'
import type { Store } from '../persistence/store.js'

/** Few programs ever remove a workspace, and all would wait for this module to load. */
const removeFolder = async (path: string) => (await import('../sandbox/remove-folder.js')).removeFolder(path)

/** Where sessions work. It copies and removes only the folders whose paths it chose itself. */
export class Workspaces {
  /** Holds a folder for each session of an agent that names no workspace. */
  readonly root: string
  readonly #isTemporary: boolean

  constructor(
    private readonly agent: Agent,
    store: Store,
  ) {
    const file = store.paths?.[0]
    this.#isTemporary = store.paths?.length === 0
    if (file) this.root = `${file}-workspaces`
    else
      this.root = this.#isTemporary
        ? join(tmpdir(), `turnwise-${randomUUID()}`)
        : resolve('.turnwise/workspaces')
  }

  async pathOf(session: SessionIdentity): Promise<string> {
    const { workspace } = this.agent.settings
    if (workspace === undefined) return this.#chosenFor(session.sessionId)
    const path = typeof workspace === 'string' ? workspace : await workspace(session)
    if (typeof path !== 'string' || path === '')
      throw new Error(`workspace gave ${JSON.stringify(path)}. It must give a folder's path.`)
    return resolve(path)
  }

  async copy(from: string, to: string): Promise<void> {
    const source = this.#chosenFor(from)
    if (!existsSync(source)) return
    const { copyWorkspace } = await import('../sandbox/copy-workspace.js')
    // A crash in an earlier fork may have left a part.
    await this.remove(to)
    await copyWorkspace(source, this.#chosenFor(to)).catch((cause) => {
      const message = `The workspace could not be copied, so no fork was made: ${messageOf(cause)}. Mend that, and fork again.`
      throw new TurnwiseError('store_failed', message, { cause })
    })
  }

  async remove(id: string): Promise<void> {
    await removeFolder(this.#chosenFor(id))
  }

  async close(): Promise<void> {
    if (this.#isTemporary) await removeFolder(this.root)
  }

  /** JSON keeps ids apart that differ only in a lone surrogate. */
  #chosenFor(id: string): string {
    return join(this.root, hash('sha256', JSON.stringify(id)).slice(0, 32))
  }
}
