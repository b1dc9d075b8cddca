import type { Json } from '../../conversation/messages.js'

/** One of OpenRouter's blocks of reasoning: text, a summary or encrypted data. */
export type ReasoningDetail = { [field: string]: Json }

/** Text and summaries stream in pieces, and are valid only as whole blocks with their signature. */
export function addReasoningDetail(details: ReasoningDetail[], piece: ReasoningDetail): void {
  const last = details.at(-1)
  const field =
    piece.type === 'reasoning.text' ? 'text' : piece.type === 'reasoning.summary' ? 'summary' : undefined
  if (!field || !last || last.type !== piece.type || last.index !== piece.index || last.signature) {
    details.push(piece)
    return
  }
  const joined = `${last[field] ?? ''}${piece[field] ?? ''}`
  for (const [name, value] of Object.entries(piece)) if (value) last[name] = value
  last[field] = joined
}
