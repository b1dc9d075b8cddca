import type { OutputLimit } from './define-tool.js'

/** What is left of a result's limit once its notices have their share. */
export const outputRoom = ({ lines, bytes }: OutputLimit): OutputLimit => ({
  lines: Math.max(2, lines - 10),
  bytes: Math.max(100, bytes - 400),
})
