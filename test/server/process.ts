import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished } from 'vitest'

export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** Starts a Node program, and resolves once it has printed an address or has exited. It is killed with the test. */
export async function startProgram(args, { cwd, env }) {
  const child = spawn(process.execPath, args, { cwd, env: { PATH: process.env.PATH, ...env } })
  const program = { child, stdout: '', stderr: '', exited: once(child, 'close').then(([code]) => code) }
  for (const name of ['stdout', 'stderr']) child[name].on('data', (text) => (program[name] += text))
  onTestFinished(() => {
    child.kill('SIGKILL')
    return program.exited
  })
  await expect
    .poll(() => program.stdout.includes('http://') || !child.stderr.readable, { timeout: 50_000 })
    .toBe(true)
  return Object.assign(program, { url: /http:\S+/.exec(program.stdout)?.[0] })
}

export async function listening(model) {
  const { url, spec, close } = await model.listen()
  onTestFinished(close)
  return { url, spec }
}
