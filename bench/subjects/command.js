import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url))

export const AGENT_FLAG = ['--agent', fileURLToPath(new URL('agent-file.js', import.meta.url))]

/** Starts the `turnwise` command. `exited` rejects unless its exit code is 0. */
export function turnwise(args, { url, shape, nodeFlags }, env) {
  const child = spawn(process.execPath, [...nodeFlags, CLI, ...args], {
    env: { ...process.env, ...env, BENCH_MODEL: JSON.stringify({ url, shape }) },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  process.on('exit', () => child.kill())
  const errors = child.stderr.toArray()
  const exited = once(child, 'close').then(async ([code]) => {
    if (code !== 0) throw new Error(`turnwise ${args[0]} exited with ${code}: ${Buffer.concat(await errors)}`)
  })
  return { child, exited }
}
