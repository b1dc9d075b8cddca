/** A model that goes round a cycle this often is warned, and then stopped. */
export const REPEATS_TO_WARN = 3
export const REPEATS_TO_STOP = 6

const CYCLE_LENGTHS = [1, 2, 3]
const STEPS_KEPT = REPEATS_TO_STOP * Math.max(...CYCLE_LENGTHS)

/** Adds a step to the recent ones. A result with no print, such as an unknown outcome, is like no other. */
export function rememberStep(
  recent: readonly string[],
  calls: readonly { callId: string; print?: string }[],
): string[] {
  return [...recent.slice(1 - STEPS_KEPT), fingerprint(calls.map((call) => call.print ?? call.callId).join())]
}

/** How many times in a row the latest step, or short cycle of steps, has happened. */
export function countRepeats(recent: readonly string[]): number {
  const rounds = CYCLE_LENGTHS.map((length) => {
    const lastChange = recent.findLastIndex((step, index) => step !== recent[index - length])
    return Math.floor((recent.length - 1 - lastChange + length) / length)
  })
  return Math.max(...rounds)
}

/** A short FNV-1a hash. It tells texts apart, and guards nothing. */
export function fingerprint(text: string): string {
  let hash = 0x811c9dc5
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193)
  return (hash >>> 0).toString(36)
}
