/** Repeats upkeep, one run at a time. A run that fails is made up for by the next. Gives a function that ends it. */
export function every(ms: number, upkeep: () => unknown): () => void {
  let isRunning = false
  const timer = setInterval(async () => {
    if (isRunning) return
    isRunning = true
    try {
      await upkeep()
    } catch {}
    isRunning = false
  }, ms)
  return () => clearInterval(timer)
}
