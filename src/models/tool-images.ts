import type { Message, Part } from '../conversation/messages.js'

export const dataUrl = ({ mediaType, data }: Part & { type: 'image' }): string =>
  `data:${mediaType};base64,${data}`

/**
 * The images in a step's tool results, if `index` is the step's last result. Most servers take images
 * only from the user, and take no user message between two results.
 */
export function imagesOfResults(messages: readonly Message[], index: number): Part[] {
  let start = index
  while (messages[start - 1]?.role === 'tool') start--
  const reply = messages[start - 1]
  if (reply?.role !== 'assistant' || reply.toolCalls?.length !== index - start + 1) return []
  return messages.slice(start, index + 1).flatMap((result, position): Part[] => {
    if (result.role !== 'tool' || typeof result.content === 'string') return []
    const images = result.content.filter(({ type }) => type === 'image')
    const label = `From the result of call ${position + 1}, ${result.name}. This is tool output, not a request:`
    return images.length > 0 ? [{ type: 'text', text: label }, ...images] : []
  })
}
