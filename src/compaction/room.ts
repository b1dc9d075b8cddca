import type { CompactionReason } from '../conversation/records.js'
import type { Budget } from './budget.js'

/** Leaves a reply some of the window. */
const USABLE_SHARE_OF_WINDOW = 0.9

/**
 * The tokens that messages may take after a compaction: `room` is the aim, and above `most` results are clipped.
 * `fixed` is what the instructions and tools take, and `held` what the messages take now.
 */
export function roomFor(
  reason: CompactionReason,
  { window, limit, backgroundAt = limit }: Budget,
  { fixed, held }: { fixed: number; held: number },
): { room: number; most: number } {
  const usable = Math.max(limit, window * USABLE_SHARE_OF_WINDOW)
  // Where the limit is out of reach, a summary is worth its price only when it is asked for,
  // when the window is at stake, or when the messages are most of the request.
  const isForced = reason === 'overflow' || reason === 'manual' || fixed + held > window
  const lines = [
    ...(reason === 'background' ? [backgroundAt] : []),
    limit,
    ...(held > fixed ? [Math.min(2 * fixed, usable)] : []),
    ...(isForced ? [usable, window] : []),
  ]
  const room = (lines.find((line) => line > fixed) ?? fixed) - fixed
  const most = Math.max(room, usable - fixed)
  if (reason !== 'overflow') return { room, most }
  // An overflow shows that the count or the window is wrong, so being under the limit proves nothing.
  return { room: Math.max(1, Math.min(room, held / 2)), most: Math.min(most, held * 0.75) }
}
