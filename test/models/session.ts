import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineTool } from 'turnwise'
import * as z from 'zod'
import { start as startAgent } from '../support/agent.js'

export const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

export { tempFolder, tempStore } from '../support/agent.js'

/** Every byte in the store's folder. */
export const storedText = (store) =>
  readdirSync(join(store, '..'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('')

/** Opens a session of an agent that retries at once and has one tool, `echo`, whose inputs go to `ran`. */
export async function start(options, harnessOptions = {}) {
  const ran = []
  const echo = defineTool({
    description: 'Repeats a word',
    input: z.object({ word: z.string().optional() }),
    execute(input) {
      ran.push(input)
      return `echo ${input.word}`
    },
  })
  const settings = { tools: { echo }, retry: { attempts: 3, baseMs: 1 }, ...options }
  const { harness, session, events } = await startAgent(settings, harnessOptions)
  const ofType = (type) => events.filter((event) => event.type === type)
  const streamed = (type = 'text.delta') =>
    ofType(type)
      .map(({ text }) => text)
      .join('')
  return { harness, session, events, ofType, streamed, ran }
}
