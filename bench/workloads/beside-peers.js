import { cpSync, rmSync } from 'node:fs'
import { againstPeers } from '../runner/rows.js'
import { runSubject } from '../subjects/run-subject.js'

export const cpuPerStep = (steps) => ({ measure: 'CPU ms a step', read: ({ cpuMs }) => cpuMs / steps })
export const MANY = { sessions: 200, steps: 10 }
export const stepsPerSecond = ({ wallMs }) => (MANY.sessions * MANY.steps * 1000) / wallMs

const memory = { measure: 'peak MB', read: ({ peakMb }) => peakMb, atLeast: 2 }
export const firstRequest = {
  measure: 'ms to the first request',
  read: ({ seen, startedAt }) => seen.sessions.s0.arrivals[0] - startedAt,
  atLeast: 2,
}
export const START = { steps: 0, warmUp: false, limitMs: 0 }
/** A start is short and noisy, so it gets more runs. */
const startRuns = (bench) => bench.repeats + 2

const compare = (work, measures, times) => ({
  hasPeers: true,
  async run(bench) {
    const results = await bench.interleave(
      bench.subjects,
      (name) => runSubject(bench, name, work),
      times?.(bench),
    )
    return measures.map((measure) => againstPeers(results, measure))
  },
})

export const step = compare({ steps: 200 }, [
  { ...cpuPerStep(200), atLeast: 3 },
  { measure: 'wall ms a step', read: ({ wallMs }) => wallMs / 200, atLeast: 2 },
  memory,
])

export const long = compare({ steps: 1000 }, [{ ...cpuPerStep(1000), atLeast: 5 }])

export const many = compare(MANY, [
  { measure: 'steps a second', read: stepsPerSecond, moreIsBetter: true, atLeast: 4 },
  memory,
])

export const stream = compare({ steps: 0, shape: { deltas: 50_000 } }, [
  { measure: 'CPU µs a delta', read: ({ cpuMs }) => (cpuMs * 1000) / 50_000, atLeast: 3 },
])

export const cold = compare(START, [firstRequest], startRuns)

export const reopen = {
  hasPeers: true,
  async run(bench) {
    const stored = {}
    for (const subject of bench.subjects) {
      stored[subject] = bench.folder()
      await runSubject(bench, subject, { ...START, steps: 200, folder: stored[subject], label: 'fill' })
    }
    const reopenCopy = async (subject) => {
      const folder = bench.folder()
      cpSync(stored[subject], folder, { recursive: true })
      const run = await runSubject(bench, subject, { ...START, storedSteps: 200, folder })
      rmSync(folder, { recursive: true })
      return run
    }
    return [againstPeers(await bench.interleave(bench.subjects, reopenCopy, startRuns(bench)), firstRequest)]
  },
}
