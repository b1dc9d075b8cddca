/** Runs `work` until `signal` aborts or the time is up, whether or not the work heeds its own signal. */
export async function withDeadline<Result>(
  what: string,
  { signal, timeoutMs }: { signal: AbortSignal; timeoutMs: number },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted()
  const controller = new AbortController()
  const forward = () => controller.abort(signal.reason)
  const timer = setTimeout(
    () => controller.abort(new Error(`${what} took more than ${timeoutMs / 1000} s.`)),
    timeoutMs,
  )
  signal.addEventListener('abort', forward)
  try {
    return await new Promise((resolve, reject) => {
      controller.signal.addEventListener('abort', () => reject(controller.signal.reason))
      work(controller.signal).then(resolve, reject)
    })
  } finally {
    clearTimeout(timer)
    signal.removeEventListener('abort', forward)
  }
}
