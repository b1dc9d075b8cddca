import { isSummary } from '../conversation/apply-compaction.js'
import type { Message } from '../conversation/messages.js'
import type { CompactionInput } from './strategy.js'

/** How much of a context to keep. */
export interface CutOptions {
  /** `'turn'` cuts inside a turn only when it must. `'step'` cuts between any two steps. */
  cut?: 'turn' | 'step'
  /** 8,000 by default, and less on a small window. */
  keepRecentTokens?: number
}

export interface Cut {
  /** The first message to keep, and its place. */
  cut: number
  index: number
  /** What the user asked in the turn that the cut goes through. */
  keep: number[]
}

const KEEP_RECENT_TOKENS = 8000

export const summaryAllowance = (room: number): number => Math.min(2000, room / 4)

export const isRequest = (message: Message): boolean => message.role === 'user' && !message.kind

export function chooseCut(
  { messages, reason, room, count }: Pick<CompactionInput, 'messages' | 'reason' | 'room' | 'count'>,
  { cut = 'turn', keepRecentTokens }: CutOptions,
): Cut | undefined {
  const tails = tokensFromEach(messages, count)
  // A context far below the limit is compacted too, when the app asks for it or sets `atTokens` that low.
  const share = Math.min(room, tails[0] ?? 0) / 3
  const keepTokens = Math.min(keepRecentTokens ?? Math.min(KEEP_RECENT_TOKENS, share), room / 2)
  const startsWhere = (test: (message: Message, index: number) => boolean) =>
    messages.flatMap((message, index) => (test(message, index) ? [index] : []))
  const oldestThatFits = (starts: number[]) =>
    starts.find((index) => (tails[index] ?? 0) <= keepTokens) ?? starts.at(-1)

  // In the background the limit is not reached yet, so a turn is split only if there is little before it.
  const longestWholeTurn = reason === 'background' ? 0.9 * (tails[0] ?? 0) : room - summaryAllowance(room)
  let index = oldestThatFits(startsWhere(isRequest))
  if (cut === 'step' || index === undefined || (tails[index] ?? 0) > longestWholeTurn) {
    // Providers reject a result whose call is gone, and a cut names its message by `seq`.
    index = oldestThatFits(
      startsWhere(
        (message, at) =>
          message.role !== 'tool' && !isSummary(message) && message.seq !== messages[at - 1]?.seq,
      ),
    )
  }
  const first = messages[index ?? -1]
  if (index === undefined || !first) return undefined

  const before = messages.slice(0, index)
  const turnStart = isRequest(first) ? index : before.findLastIndex(isRequest)
  const asked = before.filter(
    (message, at) =>
      turnStart >= 0 &&
      at >= turnStart &&
      message.role === 'user' &&
      (isRequest(message) || message.kind === 'steer'),
  )
  const dropsSomething = before.some((message) => !isSummary(message) && !asked.includes(message))
  return dropsSomething ? { cut: first.seq, index, keep: asked.map(({ seq }) => seq) } : undefined
}

function tokensFromEach(messages: readonly Message[], count: CompactionInput['count']): number[] {
  let total = 0
  return messages
    .toReversed()
    .map((message) => {
      total += count([message])
      return total
    })
    .reverse()
}
