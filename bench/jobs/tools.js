// Times the built-in tools inside a real turn, each beside the bare program that it stands for.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { rgPath } from '@vscode/ripgrep'
import { builtins, createHarness } from 'turnwise'
import { tag } from '../mock/tags.js'
import { now } from '../runner/clock.js'
import { finish, job } from '../runner/job.js'
import { median } from '../runner/rows.js'
import { benchAgent, complete } from '../subjects/agent.js'

const BWRAP =
  '--die-with-parent --new-session --unshare-all --cap-drop ALL --ro-bind / / --proc /proc --dev /dev'
const { workspace } = job
const spawned = (program, args) => async () =>
  (await promisify(execFile)(program, args.split(' '), { cwd: workspace })).stdout
const figures = {}

/** Each probe is `[work, what it must give]`. The first round starts the sandbox, and is not counted. */
async function interleave(rounds, probes) {
  const times = Object.fromEntries(Object.keys(probes).map((name) => [name, []]))
  for (let round = 0; round <= rounds; round++) {
    for (const [name, [work, expected]] of Object.entries(probes)) {
      const startedAt = now()
      const output = await work()
      if (round > 0) times[name].push(now() - startedAt)
      assert.match(output, expected)
    }
  }
  for (const name of Object.keys(probes)) figures[name] = median(times[name])
}

async function measure(context) {
  const tool = (name, input) => () => builtins[name].execute(input, context)
  await interleave(50, {
    bash: [tool('bash', { command: 'true' }), /exit code 0/],
    read_file: [tool('read_file', { path: '0/0.txt' }), /line 19/],
    'bare spawn': [spawned('bwrap', `${BWRAP} bash -c true`), /^$/],
  })
  // A rare name and a rare word, so that each search goes through every file.
  await interleave(5, {
    grep: [tool('grep', { pattern: 'needle' }), /rare\.md:1:needle/],
    'rg alone': [spawned(rgPath, '--line-number needle .'), /rare\.md:1:needle/],
    glob: [tool('glob', { pattern: '**/*.md' }), /rare\.md/],
    'rg --files alone': [spawned(rgPath, '--files --glob **/*.md .'), /rare\.md/],
  })
}

let measuring
const run = async (input, context) => {
  measuring = measure(context)
  await measuring.catch(() => {})
  return input.tag
}
const options = { workspace, sandbox: { backend: 'bubblewrap' } }
const agent = benchAgent({ ...job, tools: [{ name: 'work', description: 'Measures', run }] }, options)
const harness = await createHarness({ agent })
await complete(await harness.open('s0'), tag('s0', 1))
await harness.close()
// Inside the tool, a failed check would only have become its result.
await measuring
finish(figures)
