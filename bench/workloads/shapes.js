// Variations on `step` that no target was set for.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { againstBaseline, againstPeers, medians } from '../runner/rows.js'
import { runCommand, runSubject } from '../subjects/run-subject.js'
import { cpuPerStep, firstRequest, START } from './beside-peers.js'
import { noisePng } from './noise-png.js'
import { postgres } from './postgres.js'

/** `lacking` names the subjects that are not set up for this shape. */
async function besidePeers(bench, { lacking = [], ...work }, check) {
  const subjects = bench.subjects.filter((name) => !lacking.includes(name))
  const results = await bench.interleave(subjects, (name) => runSubject(bench, name, work))
  if (check) Object.entries(results).forEach(check)
  return [againstPeers(results, cpuPerStep(work.steps))]
}

function images(bench) {
  const imageFile = join(bench.folder(), 'noise.png')
  const image = noisePng(500)
  writeFileSync(imageFile, image)
  return besidePeers(bench, { steps: 50, imageFile }, ([name, [{ seen }]]) =>
    assert(seen.sessions.s0.bytes > image.length, `${name} did not send the image.`),
  )
}

async function cli(bench) {
  const compare = (work) =>
    bench.interleave(['command', 'library'], (name) =>
      name === 'command'
        ? runCommand(bench, 'cli', work)
        : runSubject(bench, 'turnwise', { ...START, ...work }),
    )
  const betweenRequests = ({ seen }) => (seen.sessions.s0.arrivals[200] - seen.sessions.s0.arrivals[0]) / 200
  return [
    againstBaseline('wall ms a step', medians(await compare({ steps: 200 }), betweenRequests)),
    againstBaseline(firstRequest.measure, medians(await compare({ steps: 0 }), firstRequest.read)),
  ]
}

const SHAPES = {
  parallel: (bench) => besidePeers(bench, { steps: 25, shape: { calls: 20 } }),
  results: (bench) => besidePeers(bench, { steps: 40, shape: { resultBytes: 50_000 } }),
  tools: (bench) => besidePeers(bench, { steps: 100, shape: { tools: 100 } }),
  images,
  text: (bench) => besidePeers(bench, { steps: 100, shape: { word: '你好 мир 😀 ' } }),
  chat: (bench) => besidePeers(bench, { steps: 100, lacking: ['langgraph'] }),
  responses: (bench) =>
    besidePeers(bench, { steps: 100, shape: { api: 'responses' }, lacking: ['langgraph', 'floor'] }),
  anthropic: (bench) =>
    besidePeers(bench, {
      steps: 100,
      shape: { api: 'anthropic' },
      lacking: ['agents', 'langgraph', 'floor'],
    }),
  cli,
  postgres,
}

export const shapes = {
  hasPeers: true,
  async run(bench, only) {
    assert(!only || Object.hasOwn(SHAPES, only), `The shapes are ${Object.keys(SHAPES).join(', ')}.`)
    const rows = []
    for (const name of only ? [only] : Object.keys(SHAPES)) {
      bench.name = `shapes-${name}`
      for (const row of await SHAPES[name](bench)) rows.push({ workload: `shapes:${name}`, ...row })
    }
    return rows
  },
}
