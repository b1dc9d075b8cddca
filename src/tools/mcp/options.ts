import * as z from 'zod'
import type { ToolContext } from '../define-tool.js'

/** Decides whether a call needs approval. `tool` is the server's own name, and `annotations` are its own claims. */
export type McpApproval = (
  call: {
    tool: string
    input: Record<string, unknown>
    annotations: { readOnlyHint?: boolean; destructiveHint?: boolean }
  },
  context: ToolContext,
) => boolean | Promise<boolean>

const texts = () => z.record(z.string(), z.string('expected text. Is its variable set?'))
const names = () => z.array(z.string())

const server = () =>
  z
    .strictObject({
      /** Taken so that an entry of another client's configuration can be pasted. */
      type: z.enum(['stdio', 'http', 'streamable-http']).optional(),
      command: z.string().min(1).optional(),
      args: names().optional(),
      /** Names and values, or the names of the app's own variables to pass on. */
      env: z.union([texts(), names()], 'expected names and text values, or a list of names').optional(),
      cwd: z.string().optional(),
      url: z.url({ protocol: /^https?$/ }).optional(),
      headers: texts().optional(),
      /** The only tools to offer, by the server's own names. */
      tools: names().optional(),
      /** Which calls a person must approve: all, those of the named tools, or as a function says. */
      approval: z
        .union(
          [z.boolean(), names(), z.custom<McpApproval>((value) => typeof value === 'function')],
          "expected true, false, tools' names or a function",
        )
        .default(false),
      timeoutMs: z.int32().positive().default(120_000),
      startTimeoutMs: z.int32().positive().default(30_000),
    })
    .refine(
      ({ command, args, env, cwd, url, headers }) =>
        url ? !(command ?? args ?? env ?? cwd) : command && !headers,
      'expected either { command, args, env, cwd } or { url, headers }',
    )

export const mcpOptions = () =>
  z.record(z.string().regex(/^(?!.*__)[a-z][\w-]{0,31}$/i), server(), {
    error: ({ code }) =>
      code === 'invalid_key'
        ? "a server's name is a letter, then up to 31 letters, digits, - or single _"
        : undefined,
  })

export type McpSettings = z.output<ReturnType<typeof server>>
