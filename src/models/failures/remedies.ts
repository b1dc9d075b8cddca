import { textOf } from '../../conversation/messages.js'
import type { Remedy } from '../rejected-parts.js'
import type { Report } from './report.js'

/** Anthropic binds thinking to all that came before it, which a compaction changes. OpenAI binds it to an account. */
const REJECTED_STATE =
  /invalid .?signature.? in .?thinking|invalid_encrypted_content|corrupted thought signature|thought signature is not valid|reasoning(_content)?\W.{0,30}(unsupported|not permitted)|not permitted.{0,100}\Wreasoning/i

const REJECTED_IMAGE =
  /(support|invalid|unknown variant|process|decode|load|too many|valid).{0,40}image|image.{0,80}(support|invalid|exceed|too large|not match)|not a multimodal model|content.{0,10} must be a string/i

const NO_IMAGE =
  '[An image was left out, because this model or its server rejected it. Say so if it matters.]'

const withoutState: Remedy = (message) =>
  message.role === 'assistant' && message.providerState ? { ...message, providerState: undefined } : undefined

const withoutImages: Remedy = (message) => {
  if (message.role === 'assistant' || typeof message.content === 'string') return undefined
  const parts = message.content.map((part) =>
    part.type === 'text' ? part : { type: 'text' as const, text: NO_IMAGE },
  )
  return { ...message, content: textOf(parts) }
}

/** What to leave out of the history, if the server's complaint is about a part that can be left out. */
export function remedyFor({ text }: Report): Remedy | undefined {
  if (REJECTED_STATE.test(text)) return withoutState
  return REJECTED_IMAGE.test(text) ? withoutImages : undefined
}
