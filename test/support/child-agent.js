// An app in a process of its own: node child-agent.js '{ "model": ..., "store": ..., "message": ... }'
import { appendFileSync } from 'node:fs'
import { createHarness, defineAgent, defineTool } from 'turnwise'
import * as z from 'zod'

const {
  store,
  effects,
  message,
  id = 's',
  hang,
  cancelAt,
  hasHelper,
  ...options
} = JSON.parse(process.argv[2])
const print = (value) => console.log(JSON.stringify(value))

const act = (replay) =>
  defineTool({
    description: 'Leaves a line in a file',
    input: z.object({ name: z.string() }),
    replay,
    async execute({ name }) {
      appendFileSync(effects, `${name}\n`)
      if (name === cancelAt) void (await harness.open(id)).cancel()
      if (hang?.includes(name)) await new Promise(() => setInterval(() => {}, 1000))
      return `did ${name}`
    },
  })

const shared = { builtins: false, tools: { act: act('never'), look: act('safe') }, ...options }
const agent = defineAgent({ ...shared, subagents: hasHelper ? { helper: defineAgent(shared) } : {} })
const harness = await createHarness({ agent, store })
harness.events$.subscribe(print)
try {
  const session = await harness.open(id)
  for (const text of [message ?? []].flat())
    print({ type: 'acknowledged', text, ...(await session.submit(text)) })
  print({ type: 'result', ...(await session.settled()) })
} catch (error) {
  print({ type: 'error', code: error.code })
}
await harness.close()
