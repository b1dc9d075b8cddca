import { expect, onTestFinished, test } from 'vitest'
import { startBench } from '../../bench/runner/bench.js'
import { againstPeers, isMet } from '../../bench/runner/rows.js'
import { table } from '../../bench/runner/table.js'
import { checkRun, runSubject } from '../../bench/subjects/run-subject.js'

async function run(subject, work) {
  const bench = await startBench({})
  onTestFinished(bench.close)
  return runSubject(bench, subject, work)
}

test.each([
  ['turnwise', 'chat'],
  ['turnwise', 'responses'],
  ['turnwise', 'anthropic'],
  ['floor', 'chat'],
])('%s does all of a small workload on the %s protocol', async (subject, api) => {
  const { seen } = await run(subject, { sessions: 2, steps: 8, shape: { api, calls: 2 } })
  expect(seen.sessions.s1).toMatchObject({ tags: 33, arrivals: { length: 9 } })
})

test('a run that leaves out a step, some history or a delta fails its check', async () => {
  const done = await run('floor', { steps: 3 })
  const job = { subject: 'floor', sessions: ['s0'], steps: 3 }
  const withSession = (change) => ({
    ...done,
    seen: { sessions: { s0: { ...done.seen.sessions.s0, ...change } } },
  })
  expect(() => checkRun(done, { ...job, steps: 4 })).toThrow('4 of 5 requests')
  expect(() => checkRun(done, { ...job, storedSteps: 1 })).toThrow('whole history')
  expect(() => checkRun(withSession({ leastGrowth: 100 }), job)).toThrow('left a result out')
  expect(() => checkRun({ ...done, characters: done.characters - 5 }, job)).toThrow('395 of 400')
})

test('a ratio is of medians, to the best peer and never to the floor', () => {
  const runs = (...figures) => figures.map((figure) => ({ figure }))
  const results = {
    turnwise: runs(9, 2, 1),
    pi: runs(5, 5, 50),
    langgraph: [{ figure: 20, cutShort: true }],
    floor: runs(1),
  }
  const row = againstPeers(results, { measure: 'ms', read: ({ figure }) => figure, atLeast: 3 })
  expect(row.ratio).toBe(2.5)
  expect(isMet(row)).toBe(false)
  expect(table([{ workload: 'w', ...row }])).toContain('NO  | turnwise 2, pi 5, langgraph >20, floor 1')
  expect(againstPeers(results, { read: ({ figure }) => figure, moreIsBetter: true }).ratio).toBe(0.1)
})
