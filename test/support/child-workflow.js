// The example workflow in a process of its own, which keeps its snapshot in a file.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createHarness, defineAgent } from 'turnwise'
import { createActor, waitFor } from 'xstate'
import { ticketWorkflow } from '../../examples/workflow/workflow.js'

const { model, store, file } = JSON.parse(process.argv[2])
const harness = await createHarness({ agent: defineAgent({ model, builtins: false }), store })
const snapshot = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined
const actor = createActor(ticketWorkflow(harness), { snapshot, input: { ticket: 't', question: 'Why?' } })
actor.subscribe(() => writeFileSync(file, JSON.stringify(actor.getPersistedSnapshot())))
const { context } = await waitFor(actor.start(), (state) => state.matches('reviewing'))
console.log(
  JSON.stringify({ draft: context.draft, transcript: await (await harness.read('t')).transcript() }),
)
await harness.close()
