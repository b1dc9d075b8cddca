import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { rgPath } from '@vscode/ripgrep'
import { builtins, createSandbox, defineAgent, defineTool } from 'turnwise'
import { expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { drive } from '../tools/drive.js'
import { scratch, walled } from './setup.js'

/** The least that a back end can be: it does not stream, and has no ripgrep of its own. */
function minimalBackend(workspace, closes = []) {
  const host = createSandbox({
    backend: 'host',
    workspace,
    env: { PATH: `${dirname(rgPath)}:${process.env.PATH}` },
  })
  onTestFinished(() => host.close())
  return {
    description: 'The shell is in a container.',
    exec: (command, { signal }) => host.exec(command, { signal }),
    readFile: host.readFile,
    writeFile: host.writeFile,
    close: async () => void closes.push('closed'),
  }
}

test("every tool works on an app's own back end, which its session then closes", async () => {
  const closes = []
  const backend = ({ workspace }) => minimalBackend(workspace, closes)
  const { call, bash, write, edit, model, harness } = await drive({ sandbox: { backend } })
  await write('src/a.ts', 'one')
  await edit('src/a.ts', 'one', "it's $(two)")
  expect(await bash('cat src/a.ts')).toBe("it's $(two)\n[exit code 0]")
  expect(await call('grep', { pattern: "it's \\$" })).toBe("src/a.ts:1:it's $(two)")
  expect(await call('glob', { pattern: 'src/*.ts' })).toBe('src/a.ts')
  expect(JSON.stringify(model.requests[0].tools)).toContain('The shell is in a container.')
  await harness.close()
  expect(closes).toEqual(['closed'])
})

test('a back end that sessions share is left open', async () => {
  const closes = []
  const { bash, harness } = await drive({ sandbox: { backend: minimalBackend(scratch(), closes) } })
  expect(await bash('echo hi')).toBe('hi\n[exit code 0]')
  await harness.close()
  expect(closes).toEqual([])
})

test('an authored tool uses the sandbox, and a built-in is wrapped or removed in a line', async () => {
  const count = defineTool({
    description: 'Count the lines of a file',
    input: z.object({}),
    sandbox: true,
    execute: async (_, { sandbox }) => (await sandbox.exec('wc -l < f')).stdout.trim(),
  })
  const bash = {
    ...builtins.bash,
    execute: (input, context) =>
      builtins.bash.execute({ ...input, command: `echo first; ${input.command}` }, context),
  }
  const agent = await drive({ files: { f: 'a\nb\n' }, tools: { count, bash, write_file: false } })
  expect(await agent.call('count', {})).toBe('2')
  expect(await agent.bash('echo second')).toMatch(/^first\nsecond\n/)
  expect(agent.model.requests[0].tools.map((tool) => tool.function.name)).not.toContain('write_file')
})

test.each(walled)(
  "the agent's own files can be read, and neither changed nor added to, in %s",
  async (backend) => {
    const workspace = scratch({ 'agent/instructions.md': 'old' })
    const ownFiles = ['agent/instructions.md', 'agent/tools'].map((path) => join(workspace, path))
    const { bash, read, write } = await drive({ workspace, ownFiles, sandbox: { backend } })
    expect(await read('agent/instructions.md')).toBe('1\told')
    for (const path of ['agent/instructions.md', 'agent/tools/new.ts'])
      expect(await write(path, 'new')).toContain('read-only')
    await bash('echo new > agent/instructions.md')
    await bash('mkdir agent/tools; touch agent/tools/new.ts; mv agent other')
    expect(readFileSync(ownFiles[0], 'utf8')).toBe('old')
    expect(existsSync(ownFiles[1])).toBe(false)
  },
)

test.each([
  [{ backend: 'docker' }, /backend.*bubblewrap|bubblewrap.*backend/s],
  [{ netwrok: true }, /netwrok/],
  [{ deny: ['*.{pem'] }, /deny/],
])('a wrong sandbox option is named: %j', (sandbox, message) => {
  expect(() => defineAgent({ model: 'openai/gpt-5', sandbox })).toThrow(message)
})
