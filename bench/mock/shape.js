/** The usual step. A workload overrides what it varies. */
export const STEP = {
  api: 'chat',
  deltas: 20,
  word: 'word ',
  calls: 1,
  resultBytes: 2048,
  tools: 1,
  /** How long the model takes to begin a reply, and a summary. */
  replyMs: 0,
  summaryMs: 0,
  /** Whether to look for summary requests, which means a scan of each body. */
  compacts: false,
}
