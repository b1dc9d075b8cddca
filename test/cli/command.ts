import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { scriptedModel } from 'turnwise/testing'
import { onTestFinished } from 'vitest'
import { tempFolder } from '../support/agent.js'

export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url))

/** This process's environment with no key, model or proxy in it. */
export const cleanEnv = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/API_KEY|_PROXY|^TURNWISE_|^npm_|^FORCE_COLOR/i.test(name),
    ),
  )

/** Starts the command. `output` grows as it prints, and `ended` gives { code, signal, stdout, stderr }. */
export function startTurnwise(
  args,
  { cwd = tempFolder(), env = {}, input = undefined, command = [process.execPath, CLI] } = {},
) {
  const child = spawn(command[0], [...command.slice(1), ...args], { cwd, env: { ...cleanEnv(), ...env } })
  onTestFinished(() => void child.kill('SIGKILL'))
  if (input !== undefined) child.stdin.on('error', () => {}).end(input)
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text))
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }))
  return { child, output, ended }
}

/** Runs the command to its end, in a new folder unless `cwd` names one. */
export const turnwise = (args, options = {}) => startTurnwise(args, options).ended

/** Serves a script on loopback until the test ends. `flags` point the command at it. */
export async function served(script, options = {}) {
  const model = scriptedModel(script, options)
  const { url, spec, close } = await model.listen()
  onTestFinished(close)
  return {
    model,
    url,
    flags: ['--model', spec.id, '--base-url', url, '--context-window', `${spec.contextWindow}`],
  }
}

export const jsonLines = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
