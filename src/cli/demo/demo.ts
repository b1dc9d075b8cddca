import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { type ScriptedModel, scriptedModel } from '../../testing/scripted-model.js'
import { gate } from '../../testing/scripted-model-steps.js'
import { isTerminal, paint } from '../display/display.js'
import { EXIT } from '../failure.js'
import { FILES, PROMPT, SUMMARY, script } from './project.js'

const CONTEXT_WINDOW = 5500
/** On a terminal the model takes its time, so that a person can follow. */
const STEP_MS = isTerminal(process.stdout) ? 700 : 0

const say = (text: string) => console.log(`\n${paint(process.stdout, text, 'bold')}\n`)

/** Runs the real `turnwise run` twice against a scripted model, and kills the first. */
export async function demo(): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), 'turnwise-demo-'))
  const folder = mkdtempSync(join(scratch, 'project-'))
  let agent: ChildProcess | undefined
  process.on('exit', () => {
    agent?.kill('SIGKILL')
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })
  })
  process.on('SIGINT', () => process.exit(EXIT.cancelled)).on('SIGTERM', () => process.exit(EXIT.terminated))
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(folder, name), content)

  const crash = gate()
  const steps = script(crash)
  const model = scriptedModel((_, index) => sleep(STEP_MS, steps[index] ?? 'The script has ended.'), {
    summaries: () => sleep(STEP_MS, SUMMARY),
  })
  const server = await model.listen()
  const run = (...prompt: string[]) => {
    const flags = ['--model', 'scripted', '--base-url', server.url, '--context-window', `${CONTEXT_WINDOW}`]
    const command = [`${process.argv[1]}`, 'run', ...prompt, ...flags, '--session', 'demo', '--states']
    // A killed process cannot remove its temporary files.
    const env = { ...process.env, TMPDIR: scratch }
    agent = spawn(process.execPath, command, {
      cwd: folder,
      env,
      stdio: ['ignore', 'inherit', process.stdout],
    })
    return once(agent, 'exit')
  }

  console.log(`A tour of turnwise, offline. The model is scripted: its replies are fixed, and served over HTTP on
this machine. The state machine, the sandbox, the store and the crash are real. [Brackets] show the states.`)
  say(`1. An agent mends a file. Its window is only ${CONTEXT_WINDOW} tokens, so the context will compact.`)
  console.log(`> ${PROMPT}`)
  const first = run(PROMPT)
  await Promise.race([crash.reached.then(() => sleep(STEP_MS + 100)), first])
  agent?.kill('SIGKILL')
  const [, signal] = await first
  if (signal !== 'SIGKILL') throw new Error('The tour stopped early, for the reason above.')

  if (isTerminal(process.stdout)) process.stdout.write('\n')
  say(
    `2. kill -9 ${agent?.pid}, in the middle of a reply. A new process opens the same session, with no prompt.`,
  )
  await sleep(2 * STEP_MS)
  const [code] = await run()
  await server.close()
  if (code !== 0) throw new Error('The turn did not resume, for the reason above.')
  checkOutcome(folder, model)

  say('3. The file is mended, the context was compacted, and the turn outlived its process.')
  const command = process.env.npm_lifecycle_event === 'start' ? 'npm start --' : 'turnwise run'
  console.log(`Now with a real model:

  ANTHROPIC_API_KEY=... ${command} "Explain this project" --model anthropic/claude-opus-4.8

Or with your own server:

  ${command} "Explain this project" --model my-model --base-url http://localhost:8080/v1 --context-window 32768`)
}

/** The script would claim success whatever happened, so the tour looks for itself. */
function checkOutcome(folder: string, model: ScriptedModel): void {
  const testOutput = JSON.stringify(model.turnRequests.at(-1)?.messages.at(-1))
  if (readFileSync(join(folder, 'total.sh'), 'utf8').includes('shift') || !testOutput.includes('PASS'))
    throw new Error('The tour failed: the file was not mended. See the tool results above.')
  if (model.summaryRequests.length === 0) throw new Error('The tour failed: the context was never compacted.')
}
