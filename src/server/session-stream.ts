import { HttpError, type StreamReady } from '../client/protocol.js'
import { sessionNotFound } from '../persistence/store-errors.js'
import { Caller, type Found } from './caller.js'
import { EventFrames } from './event-frames.js'
import { toHttpError } from './failures.js'
import type { Settings } from './options.js'
import type { Call } from './route.js'
import { eventStream, frame } from './sse.js'

/** A session's events after a `seq`. If there is no such session yet, the stream waits for it. */
export async function sessionStream(call: Call<unknown>, after: number): Promise<Response> {
  const { settings, intake, caller, id } = call
  let found = await caller.check(id, 'read')
  if (after > (found?.info.seq ?? 0))
    throw new HttpError(
      409,
      'unknown_event',
      `The session has no event ${after}, so it was deleted since. Read its state again.`,
    )
  const frames = new EventFrames()
  return eventStream({
    flush: () => frames.flush(),
    heartbeatMs: settings.heartbeatMs,
    recheck: () => recheck(settings, caller, id, found),
    onError(error) {
      const { status, code, message } = toHttpError(error, settings)
      return frame({ status, code, message }, 'event: failed')
    },
    async run(write, signal) {
      while (!found) {
        const chance = intake.nextChance(id, signal)
        found = await caller.check(id, 'read')
        if (!found) await chance
        if (signal.aborted) return
      }
      write(frame({ createdAt: found.info.createdAt } satisfies StreamReady, 'event: ready'))
      for await (const event of found.reader.events({ after, signal })) {
        const drained = write(frames.add(event))
        if (drained) await drained
      }
    },
  })
}

/** A stream can outlive a sign-in, and the session that it was opened on. */
export async function recheck(
  settings: Settings,
  { request }: Caller,
  id: string,
  before?: Found,
): Promise<void> {
  const now = await (await Caller.of(settings, request)).check(id, 'read')
  if (before && before.info.createdAt !== now?.info.createdAt) throw sessionNotFound(id)
}
