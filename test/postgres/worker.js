// A worker whose tool must never run twice. It notes each start in a file, and is held until a message comes.
import { once } from 'node:events'
import { appendFileSync } from 'node:fs'
import { defineAgent, defineTool } from 'turnwise'
import { createCluster } from 'turnwise/cluster'
import * as z from 'zod'

const { store, model, starts, concurrency } = JSON.parse(process.argv[2])
const released = once(process, 'message')
const act = defineTool({
  description: 'Acts on the world',
  input: z.object({}),
  async execute(_, { sessionId, callId }) {
    appendFileSync(starts, `${JSON.stringify({ pid: process.pid, sessionId, callId })}\n`)
    await released
    return `done by ${process.pid}`
  },
})
await createCluster({ agent: defineAgent({ model, builtins: false, tools: { act } }), store, concurrency })
process.on('disconnect', () => process.exit())
process.send('ready')
