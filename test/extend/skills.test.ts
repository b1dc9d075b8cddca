import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { calls, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { start } from '../support/agent.ts'
import { folderWith, resultsSeenBy, SAVED_AS, skillFile, systemOf, toolNames } from './support.ts'

async function run(skills, steps = [], options = {}) {
  const model = scriptedModel([...steps, 'done'])
  const result = await (await start({ model, skills, ...options })).session.send('go')
  return { model, result }
}

test('the prompt has names and descriptions, and the body comes on demand', async () => {
  const folder = folderWith({
    'b/SKILL.md': skillFile('b', 'Body of b'),
    'a/SKILL.md': skillFile('a'),
    'README.md': '',
    'shared/x': '',
  })
  const { model } = await run(
    [folder],
    [calls('load_skill', { name: 'b' }), calls('load_skill', { name: '../a' })],
  )
  expect(systemOf(model.requests[0])).toMatch(/load_skill.*\n- a: About a\.\n- b: About b\.$/)
  expect(JSON.stringify(model.requests[0])).not.toContain('Body of b')
  expect(resultsSeenBy(model)).toEqual([
    expect.stringMatching(new RegExp(`${folder}/b.*\n\nBody of b$`)),
    expect.stringContaining('The skills are: a, b.'),
  ])
})

test.for(['auto', 'virtual'])(
  "in the %s sandbox a skill's files can be read and run, and its neighbours cannot",
  async (backend) => {
    const root = folderWith({
      'shared/pdf/SKILL.md': skillFile('pdf'),
      'shared/pdf/run.sh': 'echo ran',
      'shared/key.txt': 'canary',
      'skills/.keep': '',
    })
    symlinkSync('../shared/pdf', join(root, 'skills/pdf'))
    const script = join(root, 'shared/pdf/run.sh')
    const steps = [
      calls('read_file', { path: script }),
      calls('bash', { command: `bash ${script}` }),
      calls('bash', { command: `cat ${root}/shared/key.txt; echo changed > ${script}` }),
    ]
    const { model } = await run([join(root, 'skills')], steps, { builtins: true, sandbox: { backend } })
    expect(resultsSeenBy(model)).toEqual([
      expect.stringContaining('echo ran'),
      expect.stringMatching(/^ran/),
      expect.not.stringContaining('canary'),
    ])
    expect(readFileSync(script, 'utf8')).toBe('echo ran')
  },
)

test.for(SAVED_AS)('skill.md saved with %s reads the same', async ([, save]) => {
  const { model } = await run(
    [folderWith({ 'skill.md': save(skillFile('a', 'Café\n---\nmore')) })],
    [calls('load_skill', { name: 'a' })],
  )
  expect(systemOf(model.requests[0])).toMatch(/\n- a: About a\.$/)
  expect(resultsSeenBy(model)[0]).toMatch(/\]\n\nCafé\n---\nmore$/)
})

test.for([
  ['>-\n  Two\n  lines', 'Two lines'],
  ['"Quoted: yes"', 'Quoted: yes'],
  ['Use when: asked', 'Use when: asked'],
  ['1.10', '1.10'],
  ['Use\u00a0when:\u00a0pasted', 'Use when: pasted'],
])('the description %j is understood, beside fields of other clients', async ([yaml, text]) => {
  const { model } = await run([
    folderWith({ 'SKILL.md': `---\nname: a\ndescription: ${yaml}\nmetadata:\n  v: 1\n---` }),
  ])
  expect(systemOf(model.requests[0]).split('\n').at(-1)).toBe(`- a: ${text}`)
})

test('an empty folder adds nothing, and a missing one or a doubled name fails the turn by name', async () => {
  expect(toolNames((await run([folderWith()])).model.requests[0])).toEqual([])
  expect((await run([join(folderWith(), 'absent')])).result.error.message).toMatch(/absent.*no folder/)
  const doubled = folderWith({ 'a/SKILL.md': skillFile('a'), 'b/SKILL.md': skillFile('a') })
  expect((await run([doubled])).result.error.message).toMatch(/b\/SKILL\.md: .*a\/SKILL\.md is named a too/)
})
