import type { Usage } from '../conversation/usage.js'

/** A message of a Chat Completions request. */
export interface ScriptedMessage {
  role: 'system' | 'user' | 'assistant' | 'tool'
  content: string | null | { type: string; text?: string; image_url?: { url: string } }[]
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[]
  tool_call_id?: string
  [field: string]: unknown
}

/** The body of a Chat Completions request. */
export interface ScriptedRequest {
  model: string
  messages: ScriptedMessage[]
  tools?: { type: 'function'; function: { name: string; description: string; parameters: object } }[]
  max_tokens?: number
  [field: string]: unknown
}

/** Holds a reply until the test opens it. */
export interface Gate {
  /** Resolves when a reply first waits here. */
  reached: Promise<void>
  /** Resolves when the client gives up on a reply that waits here. */
  aborted: Promise<void>
  /** Lets this reply, and every later one, pass. */
  open(): void
  /** Used by the model: resolves once the gate is open or `signal` aborts. */
  pass(signal: AbortSignal): Promise<void>
}

/** What any step can do. */
export interface StepOptions {
  /** Holds the answer before its first byte. */
  before?: Gate
}

/** How a reply streams. */
export interface ReplyOptions extends StepOptions {
  /** Holds the reply after its text and half of its first call's arguments. */
  during?: Gate
  /** Ends the stream at that same point, with no finish reason. */
  cut?: boolean
  /** Streamed before the text, as `reasoning_content`. */
  reasoning?: string
  /** Replaces figures that the model would count itself. `false` reports none. */
  usage?: Partial<Omit<Usage, 'cost'>> | false
  /** Default: `'tool_calls'` with calls, else `'stop'`. */
  finish?: 'stop' | 'tool_calls' | 'length' | 'content_filter'
}

/** A tool's name, and its input. A string is sent as it is, so it can be broken JSON. */
export type ScriptedCall = readonly [name: string, input?: unknown]

export type ReplyStep = ReplyOptions & {
  type: 'reply'
  text: readonly string[]
  calls: readonly ScriptedCall[]
}

/** An HTTP error. */
export interface FailureOptions extends StepOptions {
  /** Default: 500. */
  status?: number
  /** Sent as JSON, or as it is if a string. */
  body?: unknown
  headers?: Record<string, string>
}

/** One answer of a scripted model. A string stands for `says(string)`. */
export type Step =
  string | ReplyStep | (FailureOptions & { type: 'failure' }) | (StepOptions & { type: 'overflow' })

const deltas = (text: string | readonly string[]) => (typeof text === 'string' ? (text ? [text] : []) : text)

/** A reply of text. A list is streamed as one delta for each item. */
export const says = (text: string | readonly string[], options: ReplyOptions = {}): ReplyStep => ({
  ...options,
  type: 'reply',
  text: deltas(text),
  calls: [],
})

type CallOptions = ReplyOptions & { text?: string | readonly string[] }

/** A reply that calls one tool. */
export function calls(name: string, input?: unknown, options?: CallOptions): ReplyStep
/** A reply that calls several tools: `calls([['a', { x: 1 }], ['b']])`. */
export function calls(list: readonly ScriptedCall[], options?: CallOptions): ReplyStep
export function calls(
  first: string | readonly ScriptedCall[],
  second?: unknown,
  third?: CallOptions,
): ReplyStep {
  if (typeof first === 'string') return calls([[first, second]], third)
  const { text = '', ...options } = (second ?? {}) as CallOptions
  return { ...says(text, options), calls: first }
}

/** An HTTP error. */
export const fails = (options: FailureOptions = {}): Step => ({ ...options, type: 'failure' })

/** The error of a request that is too long. It does not state the window. */
export const overflows = (options: StepOptions = {}): Step => ({ ...options, type: 'overflow' })

/** Makes a gate, for a step's `before` or `during`. */
export function gate(): Gate {
  const [reached, aborted, opened] = [latch(), latch(), latch()]
  return {
    reached: reached.promise,
    aborted: aborted.promise,
    open: opened.release,
    async pass(signal) {
      const gone = latch()
      if (signal.aborted) gone.release()
      signal.addEventListener('abort', gone.release)
      reached.release()
      await Promise.race([opened.promise, gone.promise])
      signal.removeEventListener('abort', gone.release)
      if (signal.aborted) aborted.release()
    },
  }
}

function latch() {
  let release = () => {}
  const promise = new Promise<void>((resolve) => {
    release = () => resolve()
  })
  return { promise, release }
}
