import { createInterface } from 'node:readline'
import { tag } from '../mock/tags.js'
import { now } from '../runner/clock.js'
import { finish, job } from '../runner/job.js'
import { AGENT_FLAG, turnwise } from '../subjects/command.js'
import { WINDOW } from '../subjects/setup.js'

const defaultAgent = ['--model', 'mock', '--base-url', job.url, '--context-window', `${WINDOW}`]
const startedAt = now()
const { child, exited } = turnwise(
  ['run', '--json', ...(job.steps > 0 ? AGENT_FLAG : defaultAgent), tag('s0', job.steps)],
  job,
)
let characters = 0
for await (const line of createInterface(child.stdout)) {
  const event = JSON.parse(line)
  if (event.type === 'text.delta') characters += event.text.length
}
await exited
finish({ startedAt, characters })
