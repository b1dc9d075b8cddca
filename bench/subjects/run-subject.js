import assert from 'node:assert/strict'

const DRIVE = new URL('drive.js', import.meta.url)

export const sessionIds = (count) => Array.from({ length: count }, (_, index) => `s${index}`)

/** Runs one turn of `steps` steps in each session, and checks that the work was done. */
export async function runSubject(bench, subject, { shape, sessions = 1, ...work }) {
  const job = {
    subject,
    label: subject,
    warmUp: true,
    limitMs: bench.limitMs,
    ...work,
    sessions: sessionIds(sessions),
  }
  const run = await bench.mock.serve(shape, (model) => bench.runScript(DRIVE, { ...model, ...job }))
  if (!run.cutShort) checkRun(run, job)
  return run
}

/** Throws unless the subject made every step, sent its whole history and saw every delta. */
export function checkRun({ seen, shape, characters }, { subject, sessions, steps, storedSteps }) {
  // The request holds one tag, and so does each call and each result.
  const tagsOf = (turnSteps) => (turnSteps === undefined ? 0 : 1 + 2 * turnSteps * shape.calls)
  for (const id of sessions) {
    const { arrivals, tags, leastGrowth } = seen.sessions[id] ?? {}
    assert.equal(arrivals?.length, steps + 1, `${subject} made ${arrivals?.length} of ${steps + 1} requests.`)
    assert.equal(tags, tagsOf(storedSteps) + tagsOf(steps), `${subject} did not send its whole history.`)
    assert(leastGrowth >= shape.calls * shape.resultBytes, `${subject} left a result out of a request.`)
  }
  const streamed = sessions.length * (steps + 1) * shape.deltas * shape.word.length
  assert.equal(characters, streamed, `${subject} saw ${characters} of ${streamed} streamed characters.`)
}

/** Runs every subject on the same work, interleaved. */
export const runSubjects = (bench, work, times) =>
  bench.interleave(bench.subjects, (subject) => runSubject(bench, subject, work), times)
