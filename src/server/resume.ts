import { setTimeout as sleep } from 'node:timers/promises'
import { TurnwiseError } from '../conversation/errors.js'
import type { SessionHost } from '../harness/types.js'

const RETRY_MS = 1000

/** Goes on with every unfinished turn. A session that cannot be loaded is reported, and holds up no other. */
export async function resumeAll(harness: SessionHost, onError: (error: unknown) => void): Promise<void> {
  // It rejects with its first fault only, and skips busy sessions. Each of those is met again below.
  const resumed = new Set((await harness.resume().catch(() => [])).map(({ id }) => id))
  let cursor: string | undefined
  do {
    const page = await harness.list({ agent: harness.agent.name, status: 'running', cursor })
    for (const { id, parent } of page.sessions)
      if (parent === undefined && !resumed.has(id)) takeOver(harness, id).catch(onError)
    cursor = page.cursor
  } while (cursor)
}

/** In a restart, the server before this one holds a session until its tools have ended. */
async function takeOver(harness: SessionHost, id: string): Promise<void> {
  for (;;) {
    try {
      const { status } = await (await harness.read(id)).info()
      if (status === 'running') await harness.open(id)
      return
    } catch (error) {
      const code = error instanceof TurnwiseError ? error.code : undefined
      if (code === 'closed' || code === 'session_not_found') return
      if (code !== 'session_busy') throw error
    }
    await sleep(RETRY_MS, undefined, { ref: false })
  }
}
