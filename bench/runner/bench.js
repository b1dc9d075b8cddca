import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { startMock } from '../mock/start.js'
import { now } from './clock.js'

/** What a workload's `run` is given. */
export async function startBench({ subjects, repeats, limitMs, profileFolder }) {
  const root = mkdtempSync(join(tmpdir(), 'turnwise-bench-'))
  const mock = await startMock()
  const folder = () => mkdtempSync(join(root, 'run-'))
  let profiles = 0

  const bench = {
    subjects,
    repeats,
    limitMs,
    mock,
    folder,
    /** The workload that is running. */
    name: '',
    /** No key, proxy or tracing setting of the user's reaches a subject. */
    env: { PATH: process.env.PATH, HOME: folder(), TMPDIR: folder(), PI_OFFLINE: '1' },

    /** Node's flags for a process that is measured. */
    nodeFlags(label = 'run') {
      const name = `${bench.name}-${label}-${++profiles}.cpuprofile`
      return profileFolder ? ['--cpu-prof', `--cpu-prof-dir=${profileFolder}`, `--cpu-prof-name=${name}`] : []
    },

    /** Runs a script that imports `runner/job.js` in a process of its own, and gives its result. */
    async runScript(script, job) {
      const cwd = job.folder ?? folder()
      const execArgv = ['--expose-gc', ...bench.nodeFlags(job.label)]
      const startedAt = now()
      const child = fork(script, [JSON.stringify({ ...job, folder: cwd })], { cwd, env: bench.env, execArgv })
      let result
      child.on('message', (message) => {
        result = message
      })
      const [code, signal] = await once(child, 'close')
      if (!job.folder) rmSync(cwd, { recursive: true })
      if (!result) throw new Error(`${job.label ?? script} ended with ${signal ?? code} and gave no result.`)
      return { startedAt, ...result }
    },

    close() {
      mock.close()
      rmSync(root, { recursive: true, force: true, maxRetries: 3 })
    },

    /** Runs each name in turn, `times` over, and gives `{ name: results }`. A run that was cut short is not repeated. */
    async interleave(names, run, times = repeats) {
      const results = Object.fromEntries(names.map((name) => [name, []]))
      for (let round = 0; round < times; round++) {
        for (const name of names) if (!results[name][0]?.cutShort) results[name].push(await run(name))
      }
      return results
    },
  }
  return bench
}
