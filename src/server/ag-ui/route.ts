import { EventType } from '@ag-ui/core'
import * as z from 'zod'
import { toHttpError } from '../failures.js'
import { route } from '../route.js'
import { recheck } from '../session-stream.js'
import { eventStream, frame } from '../sse.js'
import { runInput } from './input.js'
import { beginRun, eventsOfRun } from './run.js'
import { Translator } from './translator.js'

export const agUiRoute = route({
  name: 'agUi',
  method: 'post',
  path: '/ag-ui',
  summary: "An AG-UI run. The thread's id is the session's.",
  action: 'send',
  input: runInput,
  output: z.looseObject({ type: z.string() }),
  isStream: true,
  async handle(call) {
    const { settings, caller, input } = call
    await caller.check(input.threadId, 'read')
    const run = await beginRun(call)
    const found = await caller.check(input.threadId, 'read')
    return eventStream({
      heartbeatMs: settings.heartbeatMs,
      recheck: () => recheck(settings, caller, input.threadId, found),
      onError(error) {
        const { code, message } = toHttpError(error, settings)
        return frame({ type: EventType.RUN_ERROR, code, message })
      },
      async run(write, signal) {
        let drained: Promise<void> | undefined
        const translator = new Translator(input, (event) => {
          drained = write(frame(event))
        })
        translator.start(run.turnIds, run.after)
        for await (const event of eventsOfRun(run, signal)) {
          translator.take(event)
          if (drained) await drained
        }
        if (!signal.aborted) translator.finish(await run.result)
      },
    })
  },
})
