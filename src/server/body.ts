import { HttpError } from '../client/protocol.js'
import { messageOf } from '../conversation/errors.js'

const MOST_NESTING = 64
const MOST_VALUES = 200_000

/** A request's JSON. An empty body is `{}`. */
export async function readJson(request: Request, mostBytes: number): Promise<unknown> {
  const { headers, bodyUsed } = request
  if (bodyUsed) throw new Error('A hook or a middleware has read the body. Let it read request.clone().')
  const isJson = /^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '')
  // Any page can post other types with the user's cookies, unasked.
  if (!isJson && headers.has('origin')) throw notJson()
  const bytes = await readBytes(request, mostBytes)
  if (bytes.length === 0) return {}
  if (!isJson) throw notJson()
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes)
    checkShape(text)
    return JSON.parse(text)
  } catch (error) {
    throw new HttpError(400, 'invalid_input', `The body must be JSON in UTF-8: ${messageOf(error)}`)
  }
}

const notJson = () =>
  new HttpError(415, 'unsupported_type', 'Send the body as JSON, with "Content-Type: application/json".')

async function readBytes(request: Request, most: number): Promise<Uint8Array> {
  const tooLarge = () =>
    new HttpError(413, 'too_large', `The body is over the limit of ${most} bytes. Send less at a time.`)
  if (Number(request.headers.get('content-length')) > most) throw tooLarge()
  const chunks: Uint8Array[] = []
  let size = 0
  try {
    // Cancelling the stream would cut the connection before the refusal is sent.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length
      if (size > most) break
      chunks.push(chunk)
    }
  } catch (cause) {
    throw new HttpError(400, 'invalid_input', 'The body was cut off. Send the request again.', { cause })
  }
  if (size > most) throw tooLarge()
  return Buffer.concat(chunks)
}

/** Runs before parsing, which would build every level and value first. */
function checkShape(text: string): void {
  let depth = 0
  let values = 0
  let isInString = false
  for (let index = 0; index < text.length; index++) {
    const character = text[index]
    if (character === '\\') index++
    else if (character === '"') isInString = !isInString
    else if (isInString) continue
    else if (character === ',' && ++values >= MOST_VALUES)
      throw new Error(`it has over ${MOST_VALUES} values`)
    else if (character === ']' || character === '}') depth--
    else if ((character === '[' || character === '{') && ++depth > MOST_NESTING)
      throw new Error(`it is nested more than ${MOST_NESTING} deep`)
  }
}
