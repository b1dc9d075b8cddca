import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf } from '../conversation/errors.js'
import { unfinishedSessions } from '../harness/create-harness.js'
import type { SessionHost } from '../harness/types.js'

const RETRY_MS = 1000

/** Goes on with every unfinished turn. A session that cannot be loaded is reported, and holds up no other. */
export async function resumeAll(harness: SessionHost, onError: (error: unknown) => void): Promise<void> {
  // It skips busy sessions, and rejects with its first fault only. Each of those is met again below.
  await harness.resume().catch(() => {})
  for (const { id } of await unfinishedSessions(harness)) takeOver(harness, id).catch(onError)
}

/** In a restart, the server before this one holds a session until its tools have ended. */
async function takeOver(harness: SessionHost, id: string): Promise<void> {
  for (;;) {
    try {
      const { status } = await (await harness.read(id)).info()
      if (status === 'running') await harness.open(id)
      return
    } catch (error) {
      const code = codeOf(error)
      if (code === 'closed' || code === 'session_not_found') return
      if (code !== 'session_busy') throw error
    }
    await sleep(RETRY_MS, undefined, { ref: false })
  }
}
