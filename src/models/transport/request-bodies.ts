import type { Message } from '../../conversation/messages.js'
import type { ModelRequest } from '../model.js'
import { wireJson } from '../wire-json.js'

/** How a protocol writes a request: a JSON object with one growing list in it. */
export interface BodyFormat {
  /** The fields before the list. They may depend on `system` and `tools` only. */
  head(request: ModelRequest): object
  listName: string
  /** The list's items for the system prompt. */
  opening(request: ModelRequest): object[]
  /** The list's items for one message. They may depend on earlier messages only. */
  items(message: Message, index: number, messages: readonly Message[]): object[]
  /** The fields after the list. There is at least one. */
  tail(request: ModelRequest): object
}

/** The bytes of a conversation's last request. */
class Body {
  #bytes = Buffer.allocUnsafeSlow(0)
  #length = 0
  readonly #messages: Message[] = []
  /** Where the list ends when it holds 0, 1, 2, ... messages. */
  readonly #ends: number[] = []
  readonly #listStart: number

  constructor(
    private readonly format: BodyFormat,
    readonly first: Pick<ModelRequest, 'system' | 'tools'>,
    request: ModelRequest,
  ) {
    this.#write(`${wireJson(format.head(request)).slice(0, -1)},"${format.listName}":[`)
    this.#listStart = this.#length
    this.#writeItems(format.opening(request))
  }

  update(request: ModelRequest): Buffer {
    const { messages } = request
    let shared = 0
    while (shared < messages.length && messages[shared] === this.#messages[shared]) shared++
    this.#messages.length = shared
    this.#ends.length = shared + 1
    this.#length = this.#ends[shared] as number
    for (const message of messages.slice(shared)) {
      this.#writeItems(this.format.items(message, this.#messages.length, messages))
      this.#messages.push(message)
    }
    this.#write(`],${wireJson(this.format.tail(request)).slice(1)}`)
    return this.#bytes.subarray(0, this.#length)
  }

  #writeItems(items: object[]): void {
    for (const item of items) this.#write((this.#length > this.#listStart ? ',' : '') + wireJson(item))
    this.#ends.push(this.#length)
  }

  #write(text: string): void {
    const needed = this.#length + Buffer.byteLength(text)
    if (needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil(needed * 1.5) + 4096)
      this.#bytes.copy(larger, 0, 0, this.#length)
      this.#bytes = larger
    }
    this.#length += this.#bytes.write(text, this.#length)
  }
}

/**
 * Lends out request bodies. Each extends the last one of its conversation in place, so a step
 * serializes and copies only what is new. The bytes are freed with the conversation's first message.
 */
export function requestBodies(format: BodyFormat) {
  const idle = new WeakMap<object, Body>()
  return async function withBody<T>(request: ModelRequest, send: (body: Buffer) => Promise<T>): Promise<T> {
    const { system, tools, messages } = request
    const conversation = messages[0] ?? request
    const last = idle.get(conversation)
    const fits = last?.first.system === system && last.first.tools === tools
    const body = fits ? last : new Body(format, { system, tools }, request)
    // A socket may still be reading the bytes until `send` succeeds, so nobody else gets them before.
    if (fits) idle.delete(conversation)
    const result = await send(body.update(request))
    idle.set(conversation, body)
    return result
  }
}
