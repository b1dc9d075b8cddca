/** Any value that survives `JSON.stringify`. */
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json }

/** JSON whose shape only the app knows. It is checked when it is given. */
// biome-ignore lint/suspicious/noExplicitAny: with Json, an interface is refused and each field needs a cast
export type AppJson = any

/** The app's own data about a session, such as a user id. */
export type Meta = { [key: string]: AppJson }

/** A piece of a message. An image's `data` is base64. */
export type Part = { type: 'text'; text: string } | { type: 'image'; mediaType: string; data: string }

/** What a user or a tool says: text, or text and images. */
export type Content = string | Part[]

/** A model's request to run a tool. */
export interface ToolCall {
  /** Made by the harness: unique across sessions and stores, and the same on a replay. */
  callId: string
  name: string
  /** The text of a JSON object. Arguments that were not one are kept as `{}`. */
  arguments: string
}

/** What a provider wants back unchanged, such as reasoning and signatures. No other provider gets it. */
export interface ProviderState {
  provider: string
  data: Json
}

interface Logged {
  /** The log record that brought this message. */
  seq: number
}

/** Input to the model. One with no `kind` is the request that starts a turn. */
export interface UserMessage extends Logged {
  role: 'user'
  content: Content
  kind?: 'steer' | 'notice' | 'summary' | 'app'
}

/** A whole reply of the model. It has text, tool calls or both. */
export interface AssistantMessage extends Logged {
  role: 'assistant'
  content: string
  toolCalls?: ToolCall[]
  providerState?: ProviderState
}

/** The one result of a tool call. */
export interface ToolMessage extends Logged {
  role: 'tool'
  callId: string
  name: string
  content: Content
  isError?: boolean
}

/** One entry of a conversation. A message never changes, so work on it can be cached by identity. */
export type Message = UserMessage | AssistantMessage | ToolMessage

/** An item of the agent's to-do list. */
export interface Todo {
  content: string
  status: 'pending' | 'in_progress' | 'completed'
}

/** The text of some content, with a marker in place of each image. */
export function textOf(content: Content): string {
  if (typeof content === 'string') return content
  return content.map((part) => (part.type === 'text' ? part.text : '[image]')).join('\n')
}

/** Messages for the app's code, which may reorder the list and cannot change what is in it. */
export const lend = (messages: readonly Message[]): Message[] =>
  messages.map((message) => Object.freeze(message))
