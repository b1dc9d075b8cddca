import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createHarness, defineAgent, defineTool } from 'turnwise'
import { onTestFinished } from 'vitest'
import * as z from 'zod'

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'turnwise-test-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export const tempStore = () => join(tempFolder(), 'sessions.db')

/** A harness with no built-in tools and quick retries, and its session "s". It closes with the test. */
export async function start(agentOptions, { store = ':memory:', ...options } = {}) {
  const agent = defineAgent({ builtins: false, retry: { baseMs: 1 }, ...agentOptions })
  const harness = await createHarness({ agent, store, ...options })
  onTestFinished(() => harness.close())
  const events = []
  harness.events$.subscribe((event) => events.push(event))
  return { harness, events, session: await harness.open('s') }
}

/** A tool that takes any object, and keeps the input of each run in `runs`. */
export function tool(execute = () => 'ok', options = {}) {
  const runs = []
  const defined = defineTool({
    description: 'A tool',
    input: z.looseObject({}),
    execute: (input, context) => {
      runs.push(input)
      return execute(input, context)
    },
    ...options,
  })
  return Object.defineProperty(defined, 'runs', { value: runs })
}

export const untilAborted = (_input, { signal }) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))

/** A request's messages after the system prompt, as "role: text". */
export const said = (request) =>
  request.messages
    .filter(({ role }) => role !== 'system')
    .map(({ role, content }) => `${role}: ${content ?? ''}`)

/** Text that a scripted model counts as this many tokens. */
export const filler = (tokens) => 'the '.repeat(tokens)

export function deferred() {
  let resolve = () => {}
  const promise = new Promise((settle) => {
    resolve = settle
  })
  return { promise, resolve }
}
