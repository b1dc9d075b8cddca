import { againstBaseline, medians } from '../runner/rows.js'
import { runCommand, runSubject } from '../subjects/run-subject.js'
import { MANY, stepsPerSecond } from './beside-peers.js'

export const http = {
  async run(bench) {
    const results = await bench.interleave(['serve', 'library'], (name) =>
      name === 'serve' ? runCommand(bench, 'http', MANY) : runSubject(bench, 'turnwise', MANY),
    )
    return [againstBaseline('steps a second', medians(results, stepsPerSecond), { atLeast: 0.5 })]
  },
}
