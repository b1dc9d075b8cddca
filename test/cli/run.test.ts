import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, gate, says } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { said, tempFolder } from '../support/agent.js'
import { CLI, jsonLines, served, startTurnwise, turnwise } from './command.js'

const inShell = (script) => ['bash', '-c', script, 'bash', process.execPath, CLI]

describe('output', () => {
  test('the answer alone goes to stdout, progress to stderr, and tools work in the current folder', async () => {
    const cwd = tempFolder()
    const { flags } = await served([
      calls('bash', { command: 'echo hi > made.txt' }, { text: 'One moment.' }),
      'Made.',
    ])

    const { code, stdout, stderr } = await turnwise(['run', 'Make', 'a file', ...flags], { cwd })

    expect({ code, stdout }).toEqual({ code: 0, stdout: 'Made.\n' })
    expect(stderr).toContain('One moment.\n● bash: echo hi > made.txt')
    expect(stderr).toMatch(/Sandbox: (bubblewrap|seatbelt|virtual)/)
    expect(readFileSync(join(cwd, 'made.txt'), 'utf8')).toBe('hi\n')
  })

  test('with no bubblewrap it says that the virtual shell is in use, and how to get a better one', async () => {
    const { flags } = await served([calls('bash', { command: 'echo $((6 * 7))' }), 'Done.'])

    const { stderr } = await turnwise(['run', 'Go', ...flags], { env: { PATH: tempFolder() } })

    expect(stderr).toContain('└ 42')
    if (process.platform === 'linux') expect(stderr).toMatch(/Sandbox: virtual\..*bubblewrap/)
  })

  test('--json prints one event a line, and --quiet only the answer', async () => {
    const { flags } = await served(() => says(['Hel', 'lo']))

    const json = await turnwise(['run', 'Hi', '--json', '--session', 's', ...flags])
    const quiet = await turnwise(['run', 'Hi', '--quiet', ...flags])

    const events = jsonLines(json.stdout)
    expect(events.flatMap((event) => (event.type === 'text.delta' ? event.text : [])).join('')).toBe('Hello')
    expect(events.at(-1)).toMatchObject({
      type: 'turn.ended',
      status: 'completed',
      text: 'Hello',
      sessionId: 's',
    })
    expect(json.stderr).toBe('')
    expect(quiet).toMatchObject({ stdout: 'Hello\n', stderr: '' })
  })

  test('a reply that broke off and was retried is not in the answer', async () => {
    const { flags } = await served([says('Wrong', { cut: true }), 'Right'])
    expect(await turnwise(['run', 'Hi', ...flags])).toMatchObject({ code: 0, stdout: 'Right\n' })
  })

  test('escape codes of the model and of tools reach neither stream, and survive in --json', async () => {
    const text = 'a\x1b[2Jb\x1b]0;title\x07c\x9b1md\re'
    const { flags } = await served(({ messages }) =>
      messages.at(-1).role === 'tool'
        ? text
        : calls('bash', { command: `printf '\\033[31mred' # ${text}` }, { text }),
    )

    const plain = await turnwise(['run', 'Hi', ...flags])
    const json = await turnwise(['run', 'Hi', '--json', ...flags])

    expect(plain.stdout).toBe('abcde\n')
    expect(plain.stderr + json.stdout).not.toMatch(/[^\P{Cc}\n]/u)
    expect(jsonLines(json.stdout).at(-1).text).toBe(text)
  })

  test('a long answer reaches a slow reader whole', async () => {
    const answer = 'word '.repeat(100_000)
    const { flags } = await served([answer], { contextWindow: 1e6 })
    const { stdout } = await turnwise(['run', 'Hi', ...flags], { command: inShell('"$@" | (sleep 1; cat)') })
    expect(stdout).toBe(`${answer}\n`)
  })
})

describe('the prompt', () => {
  test('piped text is the prompt, or follows it, without its byte order mark', async () => {
    const { flags, model } = await served(() => 'Ok')

    await turnwise(['run', ...flags], { input: '\ufeffOnly piped\r\n' })
    await turnwise(['run', 'Review', ...flags], { command: inShell('(sleep 1; echo slow diff) | "$@"') })

    expect(model.requests.map(said)).toEqual([['user: Only piped'], ['user: Review\n\nslow diff']])
  })

  test('each prompt starts a session, unless --session or --continue names one', async () => {
    const cwd = tempFolder()
    const { flags, model } = await served(() => 'Ok')
    const run = (...args) => turnwise(['run', ...args, ...flags], { cwd })

    await run('one', '--session', 'a')
    await run('other')
    await run('two', '--session', 'a')
    await run('three', '--continue')

    expect(said(model.requests[1])).toEqual(['user: other'])
    expect(said(model.requests[3]).filter((line) => line.startsWith('user'))).toEqual([
      'user: one',
      'user: two',
      'user: three',
    ])
  })

  test('a session id is any text, and never becomes a path', async () => {
    const root = tempFolder()
    const cwd = join(root, 'a/b')
    mkdirSync(cwd, { recursive: true })
    const { flags } = await served([calls('bash', { command: 'true' }), 'Ok'])

    const { code } = await turnwise(['run', 'Hi', '--session', '../../x', ...flags], { cwd })

    expect(code).toBe(0)
    expect([root, join(root, 'a'), cwd].map((folder) => readdirSync(folder))).toEqual([
      ['a'],
      ['b'],
      ['.turnwise'],
    ])
    expect((await turnwise(['show', '../../x'], { cwd })).stdout).toContain('> Hi')
  })
})

describe('stopping', () => {
  async function inMidReply(...args) {
    const cwd = tempFolder()
    const held = gate()
    const { flags, model } = await served([says('Half', { during: held }), 'Whole'])
    const running = startTurnwise(['run', 'Go', '--session', 's', ...args, ...flags], { cwd })
    await held.reached
    return { ...running, held, model, again: (...more) => turnwise(['run', ...more, ...flags], { cwd }) }
  }

  test('Ctrl-C cancels the turn, also when it comes twice, as under npm', async () => {
    const { child, ended, again } = await inMidReply()

    child.kill('SIGINT')
    child.kill('SIGINT')

    expect(await ended).toMatchObject({ code: 130, stdout: '', stderr: 'Cancelled.\n' })
    expect(await again()).toMatchObject({ code: 2, stderr: expect.stringContaining('no unfinished turn') })
  })

  test.for([
    ['SIGTERM', 143],
    ['SIGHUP', 129],
    ['SIGKILL', null],
  ])('after %s, a run with no prompt finishes the turn', async ([signal, code]) => {
    const { child, ended, again, model } = await inMidReply()

    child.kill(signal)

    expect(await ended).toMatchObject({ code, stderr: expect.not.stringContaining('error') })
    expect(await again()).toMatchObject({ code: 0, stdout: 'Whole\n' })
    expect(model.rawRequests[1]).toBe(model.rawRequests[0])
  })

  test('a turn that has ended gives its result again, and runs nothing', async () => {
    const { held, ended, again, model } = await inMidReply()
    held.open()
    await ended

    expect(await again('--session', 's')).toMatchObject({ code: 0, stdout: 'Half\n' })
    expect(jsonLines((await again('--session', 's', '--json')).stdout)).toMatchObject([
      { type: 'turn.ended', text: 'Half' },
    ])
    expect(model.requests).toHaveLength(1)
  })

  test('a second process is told that the session is busy, and can use another', async () => {
    const { again } = await inMidReply()

    expect(await again('Hi', '--session', 's')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is open in another'),
    })
    expect(await again('Hi', '--session', 't')).toMatchObject({ code: 0, stdout: 'Whole\n' })
  })

  test('a closed stdout ends the command quietly', async () => {
    const { child, held, ended } = await inMidReply('--json')

    child.stdout.destroy()
    held.open()

    expect(await ended).toMatchObject({ code: 141, stderr: '' })
  })

  test('a store that fills up in mid-turn gives one message, and the turn resumes once there is room', async () => {
    const cwd = tempFolder()
    const { flags } = await served(['word '.repeat(500_000), 'Short'], { contextWindow: 1e7 })

    const full = await turnwise(['run', 'Go', ...flags], {
      cwd,
      command: inShell('ulimit -f 1000; exec "$@"'),
    })

    expect(full).toMatchObject({ code: 1, stdout: '' })
    expect(full.stderr).toMatch(/^error: The store failed: .*free space.*\nTo go on: turnwise run .*\n$/)
    expect(await turnwise(['run', ...flags], { cwd })).toMatchObject({ code: 0, stdout: 'Short\n' })
  })
})

describe('approvals', () => {
  const write = (path) => ['write_file', { path, content: 'line 1\n\u202eline 2' }]

  test('a waiting turn exits with 3, and prints the whole input and a command that approves it', async () => {
    const cwd = tempFolder()
    mkdirSync(join(cwd, 'my work'))
    const { flags } = await served([calls([write('a.txt')]), 'Written.'])

    const waiting = await turnwise(
      ['run', 'Go', '--ask', 'write_file', '--workspace', 'my work', '-s', "it's", ...flags],
      { cwd },
    )

    expect(waiting).toMatchObject({ code: 3, stdout: '' })
    expect(waiting.stderr).toContain('path: "a.txt"\n  content:\n  │ line 1\n  │ \\u202eline 2')
    expect(existsSync(join(cwd, 'my work/a.txt'))).toBe(false)
    const elsewhere = await turnwise(['run', '--approve', 'all', ...flags], { cwd })
    expect(elsewhere).toMatchObject({ code: 2, stderr: expect.stringMatching(/--workspace '.*my work'/) })
    const [, printed] = /turnwise (run .*)/.exec(waiting.stderr)
    expect(await turnwise([], { cwd, command: inShell(`"$@" ${printed}`) })).toMatchObject({
      code: 0,
      stdout: 'Written.\n',
    })
    expect(existsSync(join(cwd, 'my work/a.txt'))).toBe(true)
  })

  test('one call is denied with a reason, and "all" approves the rest but no later call', async () => {
    const cwd = tempFolder()
    const { flags, model } = await served([calls([write('a'), write('b')]), calls([write('c')])])
    const run = (...args) => turnwise(['run', '--ask', 'write_file', '--json', ...args, ...flags], { cwd })
    await run('Go')
    const [first] = jsonLines((await run()).stdout)

    const unknown = await run('--approve', 'all', '--deny-call', 'mistyped')
    expect(unknown).toMatchObject({ code: 2, stdout: '' })
    const { code } = await run('--approve', 'all', '--deny-call', first.callId, '--reason', 'Not that one')

    expect(code).toBe(3)
    expect(readdirSync(cwd)).toEqual(['.turnwise', 'b'])
    expect(said(model.requests[1]).at(-2)).toContain('Not that one')
  })
})

describe('flags', () => {
  test("--base-url gets TURNWISE_API_KEY or no key, never a provider's or the agent's", async () => {
    const cwd = tempFolder()
    const own = await served([])
    const { url, model } = await served(() => 'Ok')
    const spec = {
      id: 'm',
      baseURL: own.url,
      apiKey: 'own-key',
      headers: { 'x-key': 'own-key' },
      contextWindow: 9000,
    }
    writeFileSync(join(cwd, 'agent.mjs'), `export default { model: ${JSON.stringify(spec)} }`)
    const hosted = ['run', 'Hi', '--model', 'openai/gpt-5', '--base-url', url, '--context-window', '9000']

    await turnwise(hosted, { env: { OPENAI_API_KEY: 'provider-key' } })
    await turnwise(['run', 'Hi', '--agent', 'agent.mjs', '--base-url', url], { cwd })
    await turnwise(hosted, { env: { OPENAI_API_KEY: 'provider-key', TURNWISE_API_KEY: 'mine' } })

    expect(model.requestHeaders.map(({ authorization }) => authorization)).toEqual([
      undefined,
      undefined,
      'Bearer mine',
    ])
    expect(JSON.stringify(model.requestHeaders)).not.toMatch(/own-key|provider-key/)
  })

  test('code is loaded only from --agent, and flags add to what it says', async () => {
    const cwd = tempFolder()
    const outside = tempFolder()
    writeFileSync(join(outside, 'shared.txt'), 'shared')
    writeFileSync(join(cwd, 'secret.txt'), 'canary')
    writeFileSync(
      join(cwd, 'agent.ts'),
      "export default { instructions: 'Be brief.', sandbox: { env: { A: '1' } } }",
    )
    const command = `echo $A $B $C $D; cat ${outside}/shared.txt secret.txt`
    const { flags, model } = await served(['Plain', calls('bash', { command }), 'Done'])
    const walls = ['--env', 'B=2=2', '--env', 'C', '--readable', outside, '--deny', 'secret.txt']

    await turnwise(['run', 'Hi', ...flags], { cwd })
    await turnwise(['run', 'Hi', '--agent', 'agent.ts', ...walls, ...flags], { cwd, env: { C: '3', D: '4' } })

    expect(model.requests.map(({ messages }) => messages[0].content.includes('Be brief.'))).toEqual([
      false,
      true,
      true,
    ])
    expect(said(model.requests[2]).at(-1)).toMatch(/^tool: 1 2=2 3\nshared/)
    expect(model.rawRequests[2]).not.toContain('canary')
  })

  test('the command to go on shows no secret', async () => {
    const { url } = await served([calls('bash', { command: 'true' })])
    const model = [
      '-m',
      'm',
      '--base-url',
      `${url.replace('//', '//me:canary@')}?key=canary`,
      '--context-window',
      '9000',
    ]

    const { code, stderr } = await turnwise(['run', 'Hi', '--ask', 'bash', '--env', 'TOKEN=canary', ...model])

    expect(code).toBe(3)
    expect(stderr).not.toContain('canary')
  })
})
