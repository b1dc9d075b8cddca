import { existsSync } from 'node:fs'
import { appendFile, readFile, writeFile } from 'node:fs/promises'
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents'
import * as z from 'zod'
import { dataUrl, INSTRUCTIONS, STEP_LIMIT } from '../subjects/setup.js'

const toLines = (items) => items.map((item) => `${JSON.stringify(item)}\n`).join('')

/** The SDK ships no session on disk. This one only appends, and never syncs. */
function fileSession(id) {
  const path = `${id}.jsonl`
  async function getItems(limit = Infinity) {
    const lines = existsSync(path) ? (await readFile(path, 'utf8')).split('\n').slice(0, -1) : []
    return lines.slice(-limit).map((line) => JSON.parse(line))
  }
  return {
    getItems,
    getSessionId: async () => id,
    addItems: (items) => appendFile(path, toLines(items)),
    clearSession: () => writeFile(path, ''),
    async popItem() {
      const items = await getItems()
      await writeFile(path, toLines(items.slice(0, -1)))
      return items.at(-1)
    },
  }
}

export function start({ url, shape, tools, onText }) {
  setTracingDisabled(true)
  const modelProvider = new OpenAIProvider({
    baseURL: url,
    apiKey: 'none',
    useResponses: shape.api === 'responses',
  })
  const runner = new Runner({ modelProvider, tracingDisabled: true })
  const agent = new Agent({
    name: 'bench',
    model: 'mock',
    instructions: INSTRUCTIONS,
    tools: tools.map(({ name, description, run }) =>
      tool({ name, description, parameters: z.object({ tag: z.string() }), execute: run }),
    ),
  })

  async function turn(id, text, image) {
    const content = image && [
      { type: 'input_text', text },
      { type: 'input_image', image: dataUrl(image) },
    ]
    const options = { stream: true, session: fileSession(id), maxTurns: STEP_LIMIT }
    const result = await runner.run(agent, content ? [{ role: 'user', content }] : text, options)
    for await (const { data } of result) if (data?.type === 'output_text_delta') onText(data.delta)
    await result.completed
  }
  return { turn, close() {} }
}
