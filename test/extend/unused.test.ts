import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'

const LIBRARIES = [
  'jiti',
  'yaml',
  'croner',
  '@opentelemetry',
  '@modelcontextprotocol',
  'guarded-fetch',
  'defuddle',
  'linkedom',
  'entities',
]

/** The inspector lists every script that a process has compiled, CommonJS or not. */
function librariesLoadedBy(options) {
  const script = `
    import { Session } from 'node:inspector'
    import { createHarness, defineAgent } from 'turnwise'
    import { scriptedModel } from 'turnwise/testing'
    const agent = defineAgent({ model: scriptedModel(['done']), ...${JSON.stringify(options)} })
    const harness = await createHarness({ agent, store: ':memory:' })
    await (await harness.open('s')).send('go')
    await harness.close()
    const inspector = new Session()
    inspector.connect()
    inspector.on('Debugger.scriptParsed', ({ params }) => console.log(params.url))
    inspector.post('Debugger.enable')`
  const urls = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })
  return LIBRARIES.filter((name) => urls.includes(`node_modules/${name}/`))
}

test("a turn loads the libraries of no feature but the agent's own", () => {
  expect(librariesLoadedBy({})).toEqual([])
  expect(librariesLoadedBy({ telemetry: true })).toEqual(['@opentelemetry'])
})
