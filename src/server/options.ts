import * as z from 'zod'
import { checkOptions } from '../agent/check-options.js'
import { HEARTBEAT_MS } from '../client/protocol.js'
import { aFunction } from '../compaction/options.js'
import { LIMITS } from '../harness/inputs.js'
import type { SessionHost } from '../harness/types.js'
import type { SessionInfo } from '../persistence/store.js'

/** What a request would do. `'approve'` covers denying too. */
export type Action = 'list' | 'read' | 'send' | 'cancel' | 'approve' | 'compact' | 'fork' | 'delete'

/** Only `true` lets a request through. `sessionId` is `undefined` where it names no session, as in the list. */
export type Authorize = (
  request: Request,
  sessionId: string | undefined,
  details: { action: Action; session?: SessionInfo },
) => boolean | Promise<boolean>

/** Who owns a session, such as `{ user: 'u1' }`. A missing or empty value means that nobody is signed in. */
export type Owner = Record<string, string | number | null | undefined>

/** Says who sent a request. */
export type Identify = (request: Request) => Owner | null | undefined | Promise<Owner | null | undefined>

/** What `createHandler` takes. It needs `token`, `identify` or `authorize`, and a request must pass all that are given. */
export interface HandlerOptions {
  /** A harness, or a cluster. */
  harness: SessionHost
  /** Requests must carry `Authorization: Bearer <token>`. */
  token?: string
  /** Its answer is the `meta` of the caller's new sessions, and they reach no session with other values. */
  identify?: Identify
  /** Decides on each request, and filters the list. */
  authorize?: Authorize
  /** The origins whose pages may call, such as `https://app.example`. None by default. */
  cors?: string[]
  /** The path that it is mounted at, where the app does not strip it. */
  basePath?: string
  limits?: { bodyBytes?: number; queuedMessages?: number }
  /** How often an event stream gets a sign of life, and is authorized again. 15 s by default. */
  heartbeatMs?: number
  /** Gets each fault that a caller is only told is internal. `console.error` by default. */
  onError?: (error: unknown) => void
}

const origin = z
  .string()
  .refine(
    (text) => URL.canParse(text) && new URL(text).origin === text,
    'expected an origin with no path, such as https://app.example',
  )

const handlerOptions = z
  .strictObject({
    harness: z.custom<SessionHost>((value) => 'open' in Object(value) && 'read' in Object(value), {
      error: 'expected what createHarness resolves to',
    }),
    token: z
      .string()
      .regex(/^[!-~]+$/, 'expected ASCII text with no spaces')
      .optional(),
    identify: aFunction<Identify>().optional(),
    authorize: aFunction<Authorize>().optional(),
    cors: z.array(origin).default([]),
    basePath: z
      .string()
      .regex(/^(\/[\w.~-]+)*\/?$/, 'expected a path such as /api/agent')
      .default('/'),
    limits: z
      .strictObject({
        bodyBytes: z
          .int()
          .positive()
          .default(10 * 2 ** 20),
        queuedMessages: z.int().positive().max(LIMITS.queuedMessages).default(100),
      })
      .prefault({}),
    heartbeatMs: z.int().positive().max(HEARTBEAT_MS).default(HEARTBEAT_MS),
    onError: aFunction<(error: unknown) => void>().default(() => console.error),
  })
  .refine(
    ({ token, identify, authorize }) => token ?? identify ?? authorize,
    'give a token, identify or authorize. Without one, anyone who reaches the server could run the agent',
  )

export type Settings = z.output<typeof handlerOptions>

export const checkHandlerOptions = (options: HandlerOptions): Settings =>
  checkOptions('createHandler', handlerOptions, options)
