import { spawnSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { againstBaseline, median } from '../runner/rows.js'

const JOB = new URL('../jobs/tools.js', import.meta.url)
const FOLDERS = 500
const FILES_IN_EACH = 100
const PAIRS = [
  ['bash', 'bare spawn', 1.5],
  ['read_file', 'bare spawn', 0.5],
  ['grep', 'rg alone', 1.5],
  ['glob', 'rg --files alone', 1.5],
]

function fill(workspace) {
  const text = Array.from(
    { length: 20 },
    (_, line) => `This is line ${line} of a file like any other.\n`,
  ).join('')
  for (let folder = 0; folder < FOLDERS; folder++) {
    mkdirSync(join(workspace, `${folder}`))
    for (let file = 0; file < FILES_IN_EACH; file++)
      writeFileSync(join(workspace, `${folder}/${file}.txt`), text)
  }
  writeFileSync(join(workspace, '250/rare.md'), 'needle\n')
}

export const tools = {
  async run(bench) {
    if (spawnSync('bwrap', ['--version']).error) {
      console.error('Skipping tools, which needs bubblewrap on PATH.')
      return []
    }
    const workspace = bench.folder()
    fill(workspace)
    const measure = () => bench.mock.serve({}, (model) => bench.runScript(JOB, { ...model, workspace }))
    const { runs } = await bench.interleave(['runs'], measure)
    const figure = (name) => ({ [name]: median(runs.map((run) => run[name])) })
    return PAIRS.map(([tool, bare, atMost]) =>
      againstBaseline(`${tool} ms`, { ...figure(tool), ...figure(bare) }, { atMost }),
    )
  },
}
