import * as z from 'zod'
import type { Json } from '../conversation/messages.js'
import type { Api } from './providers.js'

/** US dollars for a million tokens. */
export interface Price {
  input: number
  output: number
  /** Input that is read from the provider's cache. By default it costs as much as other input. */
  cachedInput?: number
}

/** What can be set for a model of any kind. */
export interface ModelSettings {
  /** Tokens of input and output together. Needed for a local or custom server. */
  contextWindow?: number
  maxOutputTokens?: number
  headers?: Record<string, string>
  /** More fields for the request's body, such as `temperature`. For an AI SDK model: its call options. */
  params?: { [key: string]: Json }
  /** Replaces the catalog's price. */
  price?: Price
  timeouts?: {
    /** The longest silence. Any byte ends it, a ping too. Default: 5 minutes. */
    idleMs?: number
    /** The longest time with no new output. Default: 15 minutes, or `idleMs` if that is longer. */
    progressMs?: number
  }
}

/** A model of a known provider, or one on the server at `baseURL`. */
export interface ServerModelSpec extends ModelSettings {
  /** `'provider/id'`, or the server's own id beside a `baseURL`. */
  id: string
  baseURL?: string | undefined
  apiKey?: string | undefined
  api?: Api
  fetch?: (url: string, init: RequestInit) => Promise<Response>
  /** For servers that take a user message only after an assistant message. */
  strictTurnOrder?: boolean
}

/** A language model of the AI SDK, version 5 or later. */
export interface AiSdkModel {
  readonly specificationVersion: string
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<unknown>
}

/** An AI SDK language model with settings. */
export interface AiSdkModelSpec extends ModelSettings {
  model: AiSdkModel
}

/** Any way to name a model. */
export type ModelSpec = string | ServerModelSpec | AiSdkModel | AiSdkModelSpec

export const isAiSdkModel = (value: unknown): value is AiSdkModel =>
  typeof (value as AiSdkModel | undefined)?.doStream === 'function'

const LONGEST_TIMER_MS = 2 ** 31 - 1

function buildSchemas() {
  const tokens = z.int().positive().optional()
  const duration = z.number().positive().max(LONGEST_TIMER_MS).optional()
  const dollars = z.number().nonnegative()
  const headerText = z.string().regex(/^\s*[\t\x20-\x7e]*\s*$/, 'must be one line of ASCII text')
  const settings = {
    contextWindow: tokens,
    maxOutputTokens: tokens,
    headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), headerText).optional(),
    params: z.record(z.string(), z.unknown()).optional(),
    price: z.strictObject({ input: dollars, output: dollars, cachedInput: dollars.optional() }).optional(),
    timeouts: z.strictObject({ idleMs: duration, progressMs: duration }).optional(),
  }
  return {
    aiSdk: z.strictObject({
      ...settings,
      model: z.custom(isAiSdkModel, "must be an AI SDK language model; a model's name goes in `id`"),
    }),
    server: z.strictObject(
      {
        ...settings,
        id: z.string("must be the model's id, such as 'openai/gpt-5'").min(1),
        baseURL: z
          .url({ protocol: /^https?$/, error: 'must be a URL such as http://localhost:8080/v1' })
          .optional(),
        apiKey: headerText.optional(),
        api: z.enum(['chat', 'responses', 'anthropic']).optional(),
        fetch: z.custom((value) => typeof value === 'function', 'must be a function').optional(),
        strictTurnOrder: z.boolean().optional(),
      },
      { error: ({ code }) => (code === 'invalid_type' ? NOT_A_MODEL : undefined) },
    ),
  }
}

const NOT_A_MODEL = "must be 'provider/id', { id, baseURL, contextWindow } or an AI SDK language model"
let schemas: ReturnType<typeof buildSchemas> | undefined

/** Picks the form by its shape, as a union would report only that nothing matched. */
export const modelSpec: z.ZodType<ModelSpec, ModelSpec> = z.custom<ModelSpec>().check(({ value, issues }) => {
  if (typeof value === 'string' || isAiSdkModel(value)) return
  schemas ??= buildSchemas()
  const schema = 'model' in Object(value) ? schemas.aiSdk : schemas.server
  for (const { message, path } of schema.safeParse(value).error?.issues ?? []) {
    issues.push({ code: 'custom', message, path, input: undefined })
  }
})
