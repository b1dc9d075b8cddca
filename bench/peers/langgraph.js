import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'
import { ChatOpenAI } from '@langchain/openai'
import { createAgent, tool } from 'langchain'
import * as z from 'zod'
import { dataUrl, INSTRUCTIONS, STEP_LIMIT } from '../subjects/setup.js'

export function start({ url, tools, onText }) {
  const checkpointer = SqliteSaver.fromConnString('checkpoints.db')
  // With `streaming: true` it would count tokens itself, and fetch a tokenizer to do so.
  const model = new ChatOpenAI({ model: 'mock', apiKey: 'none', configuration: { baseURL: url } })
  const agent = createAgent({
    model,
    checkpointer,
    systemPrompt: INSTRUCTIONS,
    tools: tools.map(({ name, description, run }) =>
      tool(run, { name, description, schema: z.object({ tag: z.string() }) }),
    ),
  })

  async function turn(id, text, image) {
    const picture = image && { type: 'image_url', image_url: { url: dataUrl(image) } }
    const messages = [{ role: 'user', content: image ? [{ type: 'text', text }, picture] : text }]
    const options = { streamMode: 'messages', configurable: { thread_id: id }, recursionLimit: STEP_LIMIT }
    for await (const [message] of await agent.stream({ messages }, options)) {
      if (message.type === 'ai') onText(message.content)
    }
  }
  return { turn, close: () => checkpointer.db.close() }
}
