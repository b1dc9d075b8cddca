import { clipMiddle } from '../conversation/clip.js'
import { textOf } from '../conversation/messages.js'
import type { CompactionPlan } from '../conversation/records.js'
import type { CompactionInput } from './strategy.js'

const SHORTEST_CLIP_CHARS = 300
/** Clipping goes below the room, so that the next step does not have to clip again. */
const SHARE_OF_ROOM = 0.7
const ADVICE = 'The result did not fit the context window. Ask for a smaller part of it.'

type Context = Pick<CompactionInput, 'messages' | 'room' | 'count'>

/** Where even empty results would not fit, takes long arguments out of calls that have run. */
export function clearArguments({ messages, room, count }: Context): CompactionPlan | undefined {
  if (count(messages.filter((message) => message.role !== 'tool')) <= room) return undefined
  const long = messages.filter(
    (message) =>
      message.role === 'assistant' &&
      message.toolCalls?.some((call) => call.arguments.length > SHORTEST_CLIP_CHARS),
  )
  return long.length > 0 ? { clearArguments: long.map(({ seq }) => seq) } : undefined
}

/** The last resort, when what must be kept is still too large: shortens the largest tool results to one size. */
export function clipResults({ messages, room, count }: Context): CompactionPlan | undefined {
  if (count(messages) <= room) return undefined
  const results = messages
    .filter((message) => message.role === 'tool')
    .map((message) => ({ message, tokens: count([message]) }))
    .sort((a, b) => a.tokens - b.tokens)
  let left = (room - count(messages.filter((message) => message.role !== 'tool'))) * SHARE_OF_ROOM
  const rewrite = results.flatMap(({ message, tokens }, index) => {
    const share = left / (results.length - index)
    left -= Math.min(share, tokens)
    const text = textOf(message.content)
    const content = clipMiddle(
      text,
      Math.max(SHORTEST_CLIP_CHARS, Math.floor((text.length * share) / tokens)),
      ADVICE,
    )
    const shrinks = content.length < text.length || typeof message.content !== 'string'
    return tokens > share && shrinks ? [{ seq: message.seq, callId: message.callId, content }] : []
  })
  return rewrite.length > 0 ? { rewrite } : undefined
}
