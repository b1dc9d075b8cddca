import type * as z from 'zod'
import type { Json, Message, Meta, Part, Todo } from '../conversation/messages.js'
import type { Sandbox } from '../sandbox/sandbox.js'
import type { WebSettings } from './web/options.js'

/** The most that one result may hold. It is lower on a small window. */
export interface OutputLimit {
  lines: number
  bytes: number
}

/** The second argument of `execute` and `approval`. */
export interface ToolContext {
  /** Aborts on cancel and on `close()`. */
  signal: AbortSignal
  /** Unique across sessions and stores, and the same on a replay: a good idempotency key. */
  callId: string
  sessionId: string
  meta: Meta
  /** The session's sandbox. It starts at its first use. */
  sandbox: Sandbox
  outputLimit: OutputLimit
  /** The agent's `web` option, with its defaults. */
  web: WebSettings
  /** What the session's log knows. Changes are stored with the call's result. */
  log: {
    /** The hash that a file had when the model last saw it, if it has since the last compaction. */
    readHash(path: string): string | undefined
    noteRead(path: string, hash: string): void
    /** The ids of the background jobs that the model takes to be running. */
    jobs(): readonly string[]
    setJobs(ids: string[]): void
    setTodos(todos: Todo[]): void
    /** Every message ever, oldest first, a page at a time. */
    transcript(): AsyncIterable<readonly Message[]>
  }
}

/** Something that the model can call. */
export interface Tool<Input = unknown> {
  /** A function gets the session's sandbox before it has started. */
  description: string | ((session: { sandbox: Sandbox }) => string)
  /** A zod object schema. It checks the model's arguments. */
  input: z.ZodType<Input>
  /** The JSON Schema that the model sees. By default it is made from `input`. */
  parameters?: { [key: string]: Json }
  /** Returns text, `toolContent([...])`, or any JSON. What it throws becomes an error result. */
  execute(input: Input, context: ToolContext): unknown
  /** `'safe'` lets a call that a crash cut off run again. The default is `'never'`. */
  replay?: 'safe' | 'never'
  /** Whether a person must approve the call first. */
  approval?: boolean | { decide(input: Input, context: ToolContext): boolean | Promise<boolean> }['decide']
  /** The tool touches the sandbox, so its calls run in order with the others that do. */
  sandbox?: boolean
}

/** Declares a tool, with `input` typing the arguments of `execute` and `approval`. */
export const defineTool = <Input>(tool: Tool<Input>): Tool<Input> => tool

export const CONTENT: unique symbol = Symbol.for('turnwise.content')

/** A tool result with images in it. */
export const toolContent = (parts: Part[]): { [CONTENT]: Part[] } => ({ [CONTENT]: parts })
