import assert from 'node:assert/strict'

/** Runs one turn of `steps` steps in each session, and checks that the work was done. */
async function runChecked(bench, script, { shape, sessions = 1, ...work }) {
  const job = { ...work, sessions: Array.from({ length: sessions }, (_, index) => `s${index}`) }
  const url = new URL(script, import.meta.url)
  const run = await bench.mock.serve(shape, (model) => bench.runScript(url, { ...model, ...job }))
  if (!run.cutShort) checkRun(run, job)
  return run
}

export const runSubject = (bench, subject, work) =>
  runChecked(bench, 'drive.js', { subject, label: subject, warmUp: true, limitMs: bench.limitMs, ...work })

/** The same work, by way of a job that starts the `turnwise` command. */
export const runCommand = (bench, subject, work) =>
  runChecked(bench, `../jobs/${subject}.js`, {
    subject,
    label: 'client',
    nodeFlags: bench.nodeFlags(subject),
    ...work,
  })

/** Throws unless the subject made every step, sent its whole history and saw every delta. */
export function checkRun({ seen, shape, characters }, { subject, sessions, steps, storedSteps }) {
  // The user's message holds one tag, and so does each call and each result.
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
