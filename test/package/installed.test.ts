import { readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { calls } from 'turnwise/testing'
import { describe, expect, inject, test } from 'vitest'
import { served, turnwise } from '../cli/command.js'
import { projectWith, runIn } from './install.js'

const manifest = JSON.parse(readFileSync('package.json', 'utf8'))
const ENTRIES = Object.keys(manifest.exports)
  .filter((entry) => entry !== './package.json')
  .map((entry) => join('turnwise', entry))

const APP = `
import { createHarness, defineAgent, defineTool } from 'turnwise'
import { calls, scriptedModel } from 'turnwise/testing'
import * as z from 'zod'

const double = defineTool({ description: 'Doubles', input: z.object({ n: z.number() }), execute: ({ n }) => 2 * n })
const model = scriptedModel([calls('double', { n: 21 }), 'Done'])
const harness = await createHarness({ agent: defineAgent({ model, tools: { double } }) })
const result = await (await harness.open('s')).send('Double 21')
await harness.close()
console.log(result.status, model.requests[1]?.messages.at(-1)?.content)

// @ts-expect-error: this fails to fail if the types have become \`any\`
export const wrong: number = result.text
${ENTRIES.map((entry, index) => `export * as entry${index} from '${entry}'`).join('\n')}
`

describe.for([
  ['npm pack', inject('tarball')],
  ['a git URL', inject('gitUrl')],
])('installed from %s', ([, source]) => {
  const { folder, command } = projectWith(source, 'zod@4', '@types/node@20')

  test.for(['auto', 'virtual'])('the command runs a turn in the %s sandbox', async (backend) => {
    const { flags, model } = await served([
      calls('bash', { command: 'echo needle > hay.txt' }),
      calls('grep', { pattern: 'needle' }),
      'Found.',
    ])

    const result = await turnwise(['run', 'Find it', '--sandbox', backend, ...flags], { command })

    expect(result).toMatchObject({ code: 0, stdout: 'Found.\n' })
    expect(model.requests[2].messages.at(-1).content).toMatch(/hay\.txt.*needle/s)
  })

  test('the tour runs', async () => {
    expect(await turnwise(['demo'], { command })).toMatchObject({ code: 0, stderr: '' })
  })

  test('the types of every entry resolve, every entry loads, and the library runs a turn', async () => {
    writeFileSync(join(folder, 'app.ts'), APP)
    const options = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022']

    await runIn(folder, resolve('node_modules/.bin/tsc'), ...options, 'app.ts')

    expect(await runIn(folder, process.execPath, 'app.js')).toBe('completed 42\n')
  })

  test('bundled code comes with its licences', () => {
    const notices = readFileSync(join(folder, 'node_modules/turnwise/dist/THIRD-PARTY-NOTICES.txt'), 'utf8')
    expect(notices).toMatch(/^openai .*Apache License.*^rxjs .*Apache License/ms)
  })
})

test('publint finds no fault', async () => {
  expect(await runIn('.', 'node_modules/.bin/publint', 'run', '--strict', inject('tarball'))).toContain(
    'All good',
  )
})

test('the types are right for ES modules', async () => {
  const report = await runIn(
    '.',
    'node_modules/.bin/attw',
    '--profile',
    'esm-only',
    '--no-definitely-typed',
    inject('tarball'),
  )
  expect(report).toContain('node16 (from ESM)')
})
