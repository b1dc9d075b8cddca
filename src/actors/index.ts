import { turnMachine } from '../machines/turn.js'
import { callModel } from './call-model.js'
import { compact, summarize } from './compact.js'
import { measure } from './measure.js'
import { askErrorHook, waitUntil } from './recovery.js'
import { servicesOf, toActor } from './services.js'
import { abortTools, drainTools, runTools } from './tools.js'

/** The turn machine with its real effects. */
export const liveTurnMachine: typeof turnMachine = turnMachine.provide({
  actors: {
    measure: toActor<'measure'>(measure),
    callModel: toActor<'callModel'>(callModel),
    waitUntil: toActor<'waitUntil'>(waitUntil),
    askErrorHook: toActor<'askErrorHook'>(askErrorHook),
    runTools: toActor<'runTools'>(runTools),
    abortTools: toActor<'abortTools'>(abortTools),
    drainTools: toActor<'drainTools'>(drainTools),
    compact: toActor<'compact'>(compact),
    summarize: toActor<'summarize'>(summarize),
    commit: toActor<'commit'>(({ journal }, signal) => journal.committed(signal).then(() => undefined)),
  },
  actions: {
    log: ({ system }, entries) => {
      const { journal, calls, trace } = servicesOf(system)
      for (const entry of entries) {
        journal.append(entry)
        trace?.note(entry)
        if (entry.type === 'tool.ended' || entry.type === 'tool.suspended') calls.forget(entry.callId)
      }
    },
  },
})
