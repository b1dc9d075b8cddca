import assert from 'node:assert/strict'
import { againstBaseline, medians } from '../runner/rows.js'

const JOB = new URL('../jobs/stall.js', import.meta.url)
// A turn adds about 1,000 tokens in 50 ms, so the 14 turns between the two lines outlast a summary.
const SHAPE = { compacts: true, replyMs: 50, summaryMs: 500 }
const CHAT = {
  compactions: 20,
  words: 780,
  compaction: { maxTokens: 36_000, background: { atTokens: 22_000 } },
}

function longestWait({ seen, sentAt }) {
  const { arrivals } = seen.sessions.s0
  assert.equal(arrivals.length, sentAt.length, 'Each message must make one request.')
  assert(seen.summaries >= CHAT.compactions, 'Each compaction must ask for a summary.')
  return Math.max(...arrivals.map((arrival, turn) => arrival - sentAt[turn]))
}

export const stall = {
  async run(bench) {
    const chat = () => bench.mock.serve(SHAPE, (model) => bench.runScript(JOB, { ...model, ...CHAT }))
    const waits = medians(await bench.interleave(['longest wait'], chat), longestWait)
    return [
      againstBaseline('ms from send to request', { ...waits, summary: SHAPE.summaryMs }, { atMost: 0.05 }),
    ]
  },
}
