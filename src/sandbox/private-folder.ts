import { spawn } from 'node:child_process'
import { mkdtempSync } from 'node:fs'
import type { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { realPath } from './paths.js'
import { removeFolder } from './remove-folder.js'

const CLEANUP = fileURLToPath(new URL('sandbox-cleanup.js', import.meta.url))
// Its input ends when the app does, however that comes about. A shell waits at a fraction of Node's memory.
const AWAIT_APPS_END = 'while read -r line; do state=$line; done; exec "$@" "$state"'

/** Where a guard leaves what it knows, in the private folder. */
export const GUARD_FILE = 'guard.json'

/** A sandbox's own temporary folder. If the app ends without `remove`, a waiting process cleans up for it. */
export function privateFolder() {
  const path = realPath(mkdtempSync(join(tmpdir(), 'turnwise-sandbox-')))
  const waiter = spawn(
    '/bin/sh',
    ['-c', AWAIT_APPS_END, 'turnwise-cleanup', process.execPath, CLEANUP, path],
    {
      cwd: '/',
      env: {},
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    },
  )
  const ended = new Promise((done) => waiter.on('error', done).on('close', done))
  const input = (waiter.stdin as Socket).on('error', () => {}).unref()
  waiter.unref()
  return {
    path,
    /** While a command runs, what is new in a guarded place counts as that command's work. */
    setBusy: (busy: boolean) => void input.write(busy ? 'busy\n' : 'idle\n'),
    async remove(): Promise<void> {
      await removeFolder(path)
      waiter.ref()
      waiter.kill('SIGKILL')
      await ended
    },
  }
}
