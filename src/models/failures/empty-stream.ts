import type { ModelFailure } from '../../conversation/errors.js'
import { type Message, textOf } from '../../conversation/messages.js'

/** No server's window is too small for this. */
const SURELY_FITS_CHARS = 4000

/** The last messages of requests that have had an empty stream already. */
const seenBefore = new WeakSet<Message>()

/** LM Studio answers a request that is too long with an empty stream. One such stream may be chance; two are not. */
export function explainEmptyStream(
  label: string,
  isLocal: boolean,
  messages: readonly Message[],
): ModelFailure {
  const message = `${label} ended its stream with no reply in it.`
  const last = messages.at(-1) as Message
  const size = messages.reduce((sum, { content }) => sum + textOf(content).length, 0)
  if (isLocal && size > SURELY_FITS_CHARS && seenBefore.has(last)) {
    const hint = "Some servers do that when a request passes their window. Check the model's contextWindow."
    return { kind: 'overflow', code: 'context_overflow', message: `${message} ${hint}` }
  }
  seenBefore.add(last)
  return { kind: 'transient', code: 'model_error', message }
}
