import type { TurnSettings } from './types.js'

export const DEFAULT_SETTINGS: TurnSettings = {
  limits: { steps: 200 },
  retry: { attempts: 5, baseMs: 500, maxWaitMs: 120_000 },
  fallbacks: 0,
  autoCompaction: true,
}

/** How often a turn may be resumed with no progress. */
export const MAX_RESUMES = 5

/** How often in a row a cut-off or invalid answer is sent back to the model. */
export const MAX_CORRECTIONS = 2

const LONGEST_BACKOFF_MS = 30_000

export const backoffMs = ({ baseMs }: TurnSettings['retry'], failures: number, jitter: number): number =>
  Math.round(Math.min(baseMs * 2 ** failures, LONGEST_BACKOFF_MS) * (0.75 + jitter / 2))
