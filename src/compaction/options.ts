import * as z from 'zod'
import type { ModelRef } from '../conversation/model-ref.js'
import type { CompactionReport } from '../conversation/records.js'
import { modelSpec } from '../models/spec.js'
import type { TokenCounter } from './count.js'
import type { CompactionStrategy } from './strategy.js'

/** A number of tokens, or a function that gives it for a model. */
export type TokenLine = number | ((input: { model: ModelRef }) => number)

export const aFunction = <Type>(): z.ZodCustom<Type, Type> =>
  z.custom<Type>((value) => typeof value === 'function', 'expected a function')

const tokenLine = z.custom<TokenLine>(
  (value) => typeof value === 'function' || (typeof value === 'number' && value >= 1),
  'expected a number of tokens, or a function of { model }',
)

const FRACTION = 'expected a fraction above 0 and up to 1, such as 0.75'

export const compactionOptions = z.strictObject({
  /** The limit, as a fraction of the model's window. */
  thresholdPercent: z.number().gt(0, FRACTION).lte(1, FRACTION).default(0.9),
  /** The limit in tokens. It takes the place of `thresholdPercent`. */
  maxTokens: tokenLine.optional(),
  /** Summarize beside the turn, from `atTokens` or from five sixths of the limit. */
  background: z
    .union([z.boolean(), z.strictObject({ atTokens: tokenLine })], 'expected true, false or { atTokens }')
    .default(false),
  /** With `false`, only an overflow or the app compacts. */
  auto: z.boolean().default(true),
  countTokens: z
    .union(
      [z.enum(['usage', 'estimate']), aFunction<TokenCounter>()],
      "expected 'usage', 'estimate' or a function",
    )
    .default('usage'),
  /** Writes the summaries. The turn's model by default. */
  model: modelSpec.optional(),
  strategy: aFunction<CompactionStrategy>().optional(),
  onCompact: aFunction<(report: CompactionReport) => unknown>().optional(),
})

export type CompactionSettings = z.output<typeof compactionOptions>
