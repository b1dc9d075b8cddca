import type { CallOptions } from './model.js'
import type { Listener } from './protocol.js'
import type { ModelSettings } from './spec.js'

const IDLE_MS = 5 * 60_000
const PROGRESS_MS = 15 * 60_000

/** A listener whose signal also aborts when the stream stalls. `stop` ends the watch. */
export function watch(
  { signal, onText, onReasoning }: CallOptions,
  { idleMs = IDLE_MS, progressMs = Math.max(PROGRESS_MS, idleMs) }: ModelSettings['timeouts'] = {},
): Listener & { aborted: Promise<never>; abort(reason: unknown): void; stop(): void } {
  const controller = new AbortController()
  let abort = (_reason: unknown) => {}
  // A custom fetch or an AI SDK model may not heed its signal.
  const aborted = new Promise<never>((_, reject) => {
    abort = (reason) => {
      controller.abort(reason)
      reject(reason)
    }
  })
  const forwardAbort = () => abort(signal.reason)
  const giveUpAfter = (ms: number, lack: string, option: string) =>
    setTimeout(() => {
      abort(new Error(`${lack} for ${ms / 1000} s. If the model is just slow, raise ${option}`))
    }, ms)
  const idle = giveUpAfter(idleMs, 'it sent nothing', 'timeouts.idleMs')
  const stuck = giveUpAfter(progressMs, 'it sent no output', 'timeouts.progressMs')
  signal.addEventListener('abort', forwardAbort)

  // A thousand deltas can arrive in one read, and one refresh does for them all.
  let refreshed = false
  const progress = () => {
    if (!refreshed) stuck.refresh()
    refreshed = true
  }
  return {
    signal: controller.signal,
    aborted,
    abort,
    progress,
    alive() {
      idle.refresh()
      refreshed = false
    },
    text(text) {
      progress()
      if (!controller.signal.aborted) onText?.(text)
    },
    reasoning(text) {
      progress()
      if (!controller.signal.aborted) onReasoning?.(text)
    },
    stop() {
      clearTimeout(idle)
      clearTimeout(stuck)
      signal.removeEventListener('abort', forwardAbort)
    },
  }
}
