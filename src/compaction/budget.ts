import type { Conversation } from '../conversation/conversation.js'
import { type ModelRef, modelKey } from '../conversation/model-ref.js'
import type { CompactionSettings, TokenLine } from './options.js'

/** The lines, in tokens, at which a context is compacted. */
export interface Budget {
  window: number
  limit: number
  backgroundAt?: number
}

const BACKGROUND_SHARE = 5 / 6

function lineFor(line: TokenLine, model: ModelRef, option: string): number {
  const tokens = typeof line === 'function' ? line({ model }) : line
  if (!(tokens > 0))
    throw new Error(`compaction.${option} gave ${tokens} for ${model.id}. It must give a positive number.`)
  return Math.floor(tokens)
}

export function budgetOf(
  { maxTokens, thresholdPercent, background }: CompactionSettings,
  ref: ModelRef,
  learned?: Conversation['learnedWindow'],
): Budget {
  const isLower =
    learned?.model === modelKey(ref) &&
    learned.tokens < ref.contextWindow &&
    (learned.configured ?? ref.contextWindow) === ref.contextWindow
  const model = isLower ? { ...ref, contextWindow: learned.tokens } : ref
  const window = model.contextWindow
  const limit = Math.min(window, lineFor(maxTokens ?? window * thresholdPercent, model, 'maxTokens'))
  if (!background) return { window, limit }
  const asked = background === true ? limit : lineFor(background.atTokens, model, 'background.atTokens')
  // A smaller model or a lowered window can bring the limit down to `atTokens`.
  return { window, limit, backgroundAt: asked < limit ? asked : Math.floor(limit * BACKGROUND_SHARE) }
}

/** Throws unless `atTokens` is below the limit. */
export function checkBackgroundLine(settings: CompactionSettings, model: ModelRef): void {
  const { limit } = budgetOf(settings, model)
  if (typeof settings.background !== 'object') return
  const atTokens = lineFor(settings.background.atTokens, model, 'background.atTokens')
  if (atTokens >= limit)
    throw new Error(
      `compaction.background.atTokens is ${atTokens}, and must be below the limit of ${limit} tokens. Lower it.`,
    )
}
