import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'

/**
 * Starts a script of `workers/`, inside the `wrapper` command if there is one. `ended` gives the lines of JSON
 * that it printed. It rejects if the script fails, or is stuck for `stuckMs` with no request to the model.
 */
export function startWorker(name, model, job, { wrapper = [], stuckMs = 120_000 } = {}) {
  const script = fileURLToPath(new URL(`workers/${name}.js`, import.meta.url))
  const argument = JSON.stringify({ model: model.spec, ...job })
  const [command, ...args] = [...wrapper, process.execPath, '--expose-gc', script, argument]
  const env = { ...process.env, NODE_COMPILE_CACHE: `${job.folder}/compiled` }
  const child = spawn(command, args, { env, stdio: ['ignore', 'pipe', 'pipe'] })
  const watchdog = setTimeout(() => child.kill('SIGTERM'), stuckMs)
  const feed = () => watchdog.refresh()
  model.on('request', feed)

  let output = ''
  child.stdout.on('data', (chunk) => {
    output += chunk
  })
  const ended = Promise.all([once(child, 'close'), text(child.stderr)])
    .then(([[code, signal], errors]) => {
      if (signal === 'SIGTERM') throw new Error(`The ${name} worker was stuck for ${stuckMs} ms. ${errors}`)
      if (code !== 0 && !(signal === 'SIGKILL' && child.killed))
        throw new Error(`The ${name} worker ended with ${signal ?? code}. ${errors}`)
      return output
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
    })
    .finally(() => {
      clearTimeout(watchdog)
      model.off('request', feed)
    })
  return { child, ended }
}
