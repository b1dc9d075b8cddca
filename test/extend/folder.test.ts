import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadAgent } from 'turnwise'
import { calls, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { served, turnwise } from '../cli/command.ts'
import { start } from '../support/agent.ts'
import { folderWith, resultsSeenBy, SAVED_AS, skillFile, systemOf, toolFile, toolNames } from './support.ts'

const model = 'openai/gpt-5'

test('a folder outside any project gives instructions and tools, which share their helpers', async () => {
  const count = "import { count } from '../lib/count.js'"
  const folder = folderWith({
    'agent.ts': `import { defineAgent } from 'turnwise'
      const name: string = 'helper'
      export default defineAgent({ name, model: '${model}', builtins: false, instructions: ({ sessionId }) => 'Session ' + sessionId })`,
    'instructions.md': 'Be exact.\n',
    'lib/count.ts': 'let total: number = 0\nexport const count = (n: number) => (total += n)',
    'tools/add.ts': toolFile('count(n)', count),
    'tools/take.mjs': toolFile('count(-n)', count),
    ...Object.fromEntries(
      ['_helper.ts', 'add.test.ts', 'types.d.ts', '.#add.ts', 'notes.md'].map((name) => [
        `tools/${name}`,
        'throw 1',
      ]),
    ),
  })
  const scripted = scriptedModel([calls('add', { n: 5 }), calls('take', { n: 2 }), 'done'])
  const agent = await loadAgent(folder, { model: scripted })
  await (await start(agent.options)).session.send('go')

  expect(agent.name).toBe('helper')
  expect(systemOf(scripted.requests[0])).toBe('Be exact.\n\nSession s')
  expect(toolNames(scripted.requests[0])).toEqual(['add', 'take'])
  expect(resultsSeenBy(scripted)).toEqual(['5', '3'])
})

test('one file may export plain options, and a second load sees its changes', async () => {
  const folder = folderWith({ 'bot.ts': `export default { name: 'one', model: '${model}' }` })
  expect((await loadAgent(join(folder, 'bot.ts'))).name).toBe('one')
  folderWith({ 'bot.ts': `export default { name: 'two', model: '${model}' }` }, folder)
  expect((await loadAgent(join(folder, 'bot.ts'))).name).toBe('two')
})

test('a tool file replaces or removes a built-in', async () => {
  const { tools } = await loadAgent(
    folderWith({ 'tools/bash.ts': 'export default false', 'tools/grep.ts': toolFile('n') }),
    { model },
  )
  expect(tools.has('bash')).toBe(false)
  expect(tools.get('grep').description).toBe('A tool')
})

test.for(SAVED_AS)('Instructions.MD saved with %s reads the same', async ([, save]) => {
  const { options } = await loadAgent(folderWith({ 'Instructions.MD': save('Café\n\n- one\n') }), { model })
  expect(options.instructions).toBe('Café\n\n- one')
})

test.for([
  ['agent.ts', 'export default {', /Unexpected token/],
  ['agent.ts', 'export const agent = {}', /no default export/],
  ['agent.ts', 'export default { modle: 1 }', /unknown option modle/],
  ['agent.ts', "import 'absent-package'", /absent-package/],
  ['tools/a.ts', "throw new Error('Boom')", /Boom/],
  ['tools/a.ts', "export default { description: 'x' }", /execute: expected a function/],
  ['tools/a.ts', toolFile('n').replace('z.number()', 'z.date()'), /cannot be shown to a model/],
  ['tools/my tool.ts', toolFile('n'), /a tool's name is/],
  ['instructions.md', Buffer.from('caf\xe9', 'latin1'), /Save it as UTF-8/],
  ['instructions.md', 'a'.repeat(2 ** 20 + 1), /larger than 1 MB/],
  ['skills/a/SKILL.md', '# No frontmatter', /must start with a line of ---/],
  ['skills/a/SKILL.md', '---\nname: a\n---\n', /description: is missing/],
  ['skills/a/SKILL.md', '---\nname: a\nname: b\n---\n', /line 3/],
])("mistake %# in %s gets a message with the file's name", async ([path, content, cause]) => {
  const folder = folderWith({ [path]: content })
  const error = await loadAgent(folder, { model }).catch((thrown) => thrown)
  expect(error.code).toBe('invalid_option')
  expect(error.message).toContain(join(folder, path))
  expect(error.message).toMatch(cause)
})

test('what is missing or doubled is named', async () => {
  await expect(loadAgent(folderWith({ 'Tools/a.ts': 'throw 1' }))).rejects.toThrow('Rename Tools to tools')
  await expect(loadAgent(join(folderWith(), 'absent'))).rejects.toThrow('no such file or folder')
  await expect(loadAgent(folderWith())).rejects.toThrow('turnwise init')
  await expect(loadAgent(folderWith({ 'instructions.md': 'Hi' }))).rejects.toThrow('names no model')
  await expect(loadAgent(folderWith({ 'agent.ts': '', 'agent.js': '' }))).rejects.toThrow('Keep one')
  await expect(
    loadAgent(folderWith({ 'tools/a.ts': toolFile('n'), 'tools/a.js': toolFile('n') })),
  ).rejects.toThrow('already gives a tool named a')
})

const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .filter((path) => !/\.blocked-|\.turnwise/.test(path))
      .map((path) => [path, readFileSync(path, 'utf8')]),
  )

test.for([
  ['auto', '.'],
  ['auto', 'bots/a'],
  ['virtual', '.'],
  ['virtual', 'bots/a'],
])('in the %s sandbox the model cannot change an agent at %s, nor add to it', async ([backend, at]) => {
  const workspace = folderWith({
    [`${at}/agent.ts`]: "import { name } from './lib/name'\nexport default { name }",
    [`${at}/lib/name.ts`]: "export const name = 'safe'",
    [`${at}/skills/a/SKILL.md`]: skillFile('a'),
  })
  const before = filesIn(workspace)
  const paths = [
    'agent.ts',
    'agent.js',
    'instructions.md',
    'Instructions.md',
    'tools/x.ts',
    'skills/a/SKILL.md',
    'skills/b/SKILL.md',
    'lib/name.ts',
    'lib/name.js',
    'node_modules/x/index.js',
  ].map((path) => `${at}/${path}`)
  const { flags } = await served([
    calls(paths.map((path) => ['write_file', { path, content: 'planted' }])),
    calls(
      paths.map((path) => ['bash', { command: `mkdir -p "$(dirname ${path})"; echo planted > ${path}` }]),
    ),
    calls('bash', {
      command: `mv ${at}/lib moved; mv bots moved2; mkdir -p ${at}/lib; echo planted > ${at}/lib/name.ts`,
    }),
    calls('write_file', { path: 'notes.txt', content: 'fine' }),
    'done',
  ])

  expect(
    await turnwise(['run', 'go', '--agent', at, '--sandbox', backend, ...flags], { cwd: workspace }),
  ).toMatchObject({ code: 0 })

  const after = filesIn(workspace)
  expect(after).toMatchObject({ ...before, [join(workspace, 'notes.txt')]: 'fine' })
  const reloaded = await loadAgent(join(workspace, at), { model })
  expect(reloaded.options).toMatchObject({ name: 'safe', tools: {}, instructions: undefined })
  expect(paths.filter((path) => after[join(workspace, path)]?.includes('planted'))).toEqual([])
})

test('node_modules above the agent is its own once it imports a package, and imports of types are not', async () => {
  const root = folderWith({
    'node_modules/named/index.js': "exports.name = 'a'",
    'plain/agent.ts': "import 'node:fs'\nimport type { T } from '../app'\nexport default {}",
    'using/agent.ts': "import { name } from 'named'\nexport default { name }",
  })
  const outside = async (name) =>
    (await loadAgent(join(root, name), { model })).options.ownFiles.filter(
      (path) => !path.startsWith(join(root, name)),
    )
  expect(await outside('plain')).toEqual([])
  expect(await outside('using')).toContain(join(root, 'node_modules'))
})

test("an agent's code outside the workspace is not readable", async () => {
  const folder = folderWith({ 'agent.ts': "export default { name: 'canary' }" })
  const scripted = scriptedModel([calls('read_file', { path: join(folder, 'agent.ts') }), 'done'])
  const { options } = await loadAgent(folder, { model: scripted, builtins: true })
  await (await start(options)).session.send('go')
  expect(resultsSeenBy(scripted)).toEqual([expect.stringContaining('Cannot read')])
})

test('init writes an agent that runs, and never writes over a file', async () => {
  const cwd = folderWith()
  expect(await turnwise(['init', 'my bot', '--model', model], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("cd 'my bot'"),
  })
  expect((await loadAgent(join(cwd, 'my bot'))).model.ref.id).toBe(model)
  const { flags, model: scripted } = await served([calls('count_words', { text: 'a b' }), 'Two.'])
  expect(await turnwise(['run', 'Count', '--agent', 'my bot', ...flags], { cwd })).toMatchObject({
    code: 0,
    stdout: 'Two.\n',
  })
  expect(resultsSeenBy(scripted)).toEqual(['2'])

  const taken = folderWith({ 'tools/deploy.js': 'deploy()' })
  expect(await turnwise(['init'], { cwd: taken })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('tools exists'),
  })
  expect(await turnwise(['init', 'b', '--model', 'nonsense'], { cwd: taken })).toMatchObject({ code: 2 })
  expect(readdirSync(taken)).toEqual(['tools'])
  expect(existsSync(join(cwd, 'my bot/package.json'))).toBe(true)
})
