import { execFileSync } from 'node:child_process'
import { existsSync, symlinkSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { defineAgent } from 'turnwise'
import { calls, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { filler, start } from '../support/agent.ts'
import { folderWith, SAVED_AS, systemOf, warnings } from './support.ts'

async function systemIn(workspace, options = {}, modelOptions = {}) {
  const model = scriptedModel(['done'], modelOptions)
  const started = []
  const { session } = await start(
    { model, workspace, builtins: true, instructions: 'Be exact.', ...options },
    { onSandbox: (info) => started.push(info) },
  )
  expect(await session.send('go')).toMatchObject({ status: 'completed' })
  expect(started).toEqual([])
  return systemOf(model.requests[0])
}

test('AGENTS.md follows the instructions, stays the same within a load, and outlives compaction', async () => {
  const workspace = folderWith({ 'AGENTS.md': 'Use tabs.\n' })
  const model = scriptedModel(() => filler(6000))
  const { session } = await start({ model, workspace, instructions: 'Be exact.' })
  await session.send('one')
  folderWith({ 'AGENTS.md': 'Use spaces.' }, workspace)
  for (const text of ['two', 'three']) await session.send(text)
  expect((await session.compact()).error).toBeUndefined()
  await session.send('four')

  expect(model.summaryRequests).toHaveLength(1)
  expect([...new Set(model.turnRequests.map(systemOf))]).toEqual([
    expect.stringMatching(/^Be exact\.\n\n.*AGENTS\.md.*\n\nUse tabs\.$/),
  ])
  expect(await systemIn(workspace)).toContain('Use spaces.')
  expect(await systemIn(workspace, { agentsMd: false })).toBe('Be exact.')
})

test.for(SAVED_AS)('agents.md saved with %s reads the same', async ([, save]) => {
  expect(await systemIn(folderWith({ 'agents.md': save('Café\n\n- one\n') }))).toMatch(/\.\n\nCafé\n\n- one$/)
})

test('looking for it makes no workspace', async () => {
  const workspace = join(folderWith(), 'absent')
  expect(await systemIn(workspace)).toBe('Be exact.')
  expect(existsSync(workspace)).toBe(false)
})

test('a symlink to Markdown in the workspace is followed', async () => {
  const workspace = folderWith({ 'docs/RULES.md': 'Use tabs.' })
  symlinkSync('docs/RULES.md', join(workspace, 'AGENTS.md'))
  expect(await systemIn(workspace)).toContain('Use tabs.')
})

test.for([
  '../outside.md',
  'up/outside.md',
  '.env',
  '.env.md',
  'private/notes.md',
  '.turnwise/a.md',
  'AGENTS.md',
])('a symlink to %s is left out, with a warning', async (target) => {
  const inside = ['.env', '.env.md', 'private/notes.md', '.turnwise/a.md'].map((path) => [
    `ws/${path}`,
    'canary',
  ])
  const workspace = join(folderWith({ 'outside.md': 'canary', ...Object.fromEntries(inside) }), 'ws')
  symlinkSync('..', join(workspace, 'up'))
  symlinkSync(target, join(workspace, 'AGENTS.md'))
  const warned = warnings()
  expect(await systemIn(workspace, { sandbox: { deny: ['private'] } })).toBe('Be exact.')
  expect(warned).toEqual([expect.stringContaining('AGENTS.md was left out')])
})

test("a subagent gets it, behind its parent's walls", async () => {
  for (const [deny, isShown] of [
    [[], true],
    [['AGENTS.md'], false],
  ]) {
    const child = scriptedModel(['done'])
    const { session } = await start({
      model: scriptedModel([calls('helper', { prompt: 'go' }), 'done']),
      workspace: folderWith({ 'AGENTS.md': 'canary' }),
      sandbox: { deny },
      subagents: { helper: defineAgent({ model: child }) },
    })
    await session.send('go')
    expect(systemOf(child.requests[0]).includes('canary')).toBe(isShown)
  }
})

test('a pipe, a folder or a huge file does not stop the turn', async () => {
  const warned = warnings()
  const [pipe, huge] = [folderWith(), folderWith({ 'AGENTS.md': 'a' })]
  execFileSync('mkfifo', [join(pipe, 'AGENTS.md')])
  truncateSync(join(huge, 'AGENTS.md'), 2 ** 31)
  for (const workspace of [pipe, folderWith({ 'AGENTS.md/a': '' }), huge])
    expect(await systemIn(workspace)).toBe('Be exact.')
  expect(warned.map((message) => /regular file|1 MB/.exec(message)?.[0])).toEqual([
    'regular file',
    'regular file',
    '1 MB',
  ])
})

test('a long one is clipped to fit a small window', async () => {
  const workspace = folderWith({ 'AGENTS.md': filler(100_000) })
  expect(await systemIn(workspace, {}, { contextWindow: 8000, enforceWindow: true })).toMatch(
    /Read AGENTS\.md for the rest\.\]$/,
  )
})
