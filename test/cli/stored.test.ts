import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { start, tempFolder, tool } from '../support/agent.js'
import { jsonLines, turnwise } from './command.js'

/** A store with two turns of a named agent in session "s", which a live harness still owns. */
async function stored() {
  const cwd = tempFolder()
  const model = scriptedModel([calls('look', { path: 'a.txt' }), 'First \x1b[2Janswer', 'Second answer'])
  const tools = { look: tool(() => 'line 1\nline 2') }
  const { harness, session } = await start(
    { name: 'librarian', model, tools },
    { store: join(cwd, '.turnwise/sessions.db') },
  )
  await session.send('First\nquestion')
  await session.send('Second question')
  return { cwd, harness, run: (...args) => turnwise(args, { cwd }) }
}

test('sessions makes no store where there is none', async () => {
  const cwd = tempFolder()
  expect(await turnwise(['sessions'], { cwd })).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('No sessions'),
  })
  expect(readdirSync(cwd)).toEqual([])
})

test('sessions lists each on one line, whatever its id', async () => {
  const { harness, run } = await stored()
  await harness.open('a\nb\x1b[2J')

  const { stdout } = await run('sessions')
  const limited = await run('sessions', '--json', '--limit', '1')

  expect(stdout.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/^SESSION/),
    expect.stringContaining("$'a\\nb\\u001b[2J'"),
    expect.stringMatching(/^s +idle +librarian +\d{4}-\d\d-\d\d \d\d:\d\d +First question$/),
  ])
  expect(jsonLines(limited.stdout)).toMatchObject([{ id: 'a\nb\x1b[2J' }])
  expect(limited.stderr).toContain('older sessions')
})

test('show prints the conversation of a session that is open elsewhere', async () => {
  const { run } = await stored()

  expect((await run('show', 's')).stdout).toMatch(
    /^> First\nquestion\n● look: a\.txt\n {2}└ look: line 1 \(\+1 line\)\nFirst answer\n\[completed.*\]\n\n> Second question\n/,
  )
  expect((await run('show', 's', '--full')).stdout).toContain('line 1\nline 2')
  expect(jsonLines((await run('show', 's', '--json')).stdout).at(-1)).toMatchObject({
    type: 'turn.ended',
    text: 'Second answer',
  })
  expect(await run('show', 'other')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no session "other"'),
  })
})

test('an export imports as it was, also with a byte order mark and CRLF, and one cut short is refused', async () => {
  const { cwd, run } = await stored()
  const { stdout: exported } = await run('export', 's')
  writeFileSync(join(cwd, 'saved.jsonl'), `\ufeff${exported.trimEnd().replaceAll('\n', '\r\n')}`)

  expect(await run('import', 'saved.jsonl', '--store', 'new.db')).toMatchObject({ code: 0, stdout: 's\n' })
  expect((await run('export', 's', '--store', 'new.db')).stdout).toBe(exported)
  const latin1 = await turnwise(['import', '-'], {
    input: Buffer.from(exported.replace('First', 'Café'), 'latin1'),
  })
  expect(latin1).toMatchObject({ code: 2, stderr: expect.stringContaining('utf-8') })
  const input = exported.split('\n').slice(0, 3).join('\n')
  expect(await turnwise(['import', '-'], { input })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Nothing was imported'),
  })
})

test('fork branches at the seq that show prints, and delete removes only what no process has open', async () => {
  const { run } = await stored()
  const [, seq] = /seq (\d+)/.exec((await run('show', 's')).stdout)

  expect(await run('fork', 's', '--at', seq, '--as', 'branch')).toMatchObject({ code: 0, stdout: 'branch\n' })
  const { stdout } = await run('show', 'branch')
  expect(stdout).toContain('First answer')
  expect(stdout).not.toContain('Second')

  expect([(await run('delete', 's')).code, (await run('delete', 'branch')).code]).toEqual([1, 0])
  expect(jsonLines((await run('sessions', '--json')).stdout)).toMatchObject([{ id: 's' }])
})
