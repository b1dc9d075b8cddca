import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createHarness, defineAgent } from 'turnwise'
import { calls, scriptedModel } from 'turnwise/testing'
import { onTestFinished } from 'vitest'
import { scratch, walled } from '../sandbox/setup.js'

/** An agent whose model makes the calls that a test asks for. Each resolves to what the model then received. */
export async function drive({
  files = {},
  workspace = scratch(files),
  store = ':memory:',
  id = 'test',
  contextWindow = 2_000_000,
  sandbox = {},
  ...options
} = {}) {
  const script = []
  const model = scriptedModel(() => script.shift() ?? 'Done.', { contextWindow })
  const agent = defineAgent({
    model,
    ...(workspace && { workspace }),
    sandbox: { backend: walled[0], ...sandbox },
    ...options,
  })
  const harness = await createHarness({ agent, store })
  onTestFinished(() => harness.close())
  const session = await harness.open(id)

  async function callAll(list) {
    script.push(calls(list))
    const result = await session.send('Go on.')
    if (result.status !== 'completed') throw new Error(`The turn ended as ${JSON.stringify(result)}`)
    const results = model.turnRequests.at(-1).messages.filter(({ role }) => role === 'tool')
    return results.slice(-list.length).map(({ content }) => content)
  }
  const call = async (name, input) => (await callAll([[name, input]]))[0]

  return {
    ...{ workspace, harness, session, model, script, call, callAll },
    bash: (command, more = {}) => call('bash', { command, ...more }),
    read: (path, more = {}) => call('read_file', { path, ...more }),
    write: (path, content) => call('write_file', { path, content }),
    edit: (path, old_string, new_string, more = {}) =>
      call('edit_file', { path, old_string, new_string, ...more }),
    onDisk: (path, encoding = 'utf8') => readFileSync(join(workspace, path), encoding),
  }
}
