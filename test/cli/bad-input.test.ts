import { once } from 'node:events'
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { fails } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { tempFolder } from '../support/agent.js'
import { CLI, served, turnwise } from './command.js'

/** One message that names the cause, nothing on stdout, and no stack. */
function expectRefusal({ code, stdout, stderr }, expectedCode, cause) {
  expect(stderr.split('\n').filter((line) => line.startsWith('error: '))).toEqual([
    expect.stringMatching(cause),
  ])
  expect(stderr).not.toMatch(/^\s+at |node:internal|file:\/\//m)
  expect({ code, stdout }).toEqual({ code: expectedCode, stdout: '' })
}

test('a missing key names its variable', async () => {
  expectRefusal(
    await turnwise(['run', 'Hi', '--model', 'openai/gpt-5']),
    1,
    /needs an API key.*OPENAI_API_KEY/,
  )
})

test('a wrong key names its variable, and is not repeated', async () => {
  const { flags } = await served([
    fails({ status: 401, body: { error: { message: 'Bad key sk-canary-123456' } } }),
  ])
  const result = await turnwise(['run', 'Hi', ...flags], { env: { TURNWISE_API_KEY: 'sk-canary-123456' } })
  expectRefusal(result, 1, /401.*TURNWISE_API_KEY/)
  expect(result.stderr).not.toContain('canary')
})

test('an unreachable server is named once, after the retries', async () => {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const url = `http://127.0.0.1:${server.address().port}/v1`
  await once(server.close(), 'close')

  const result = await turnwise(['run', 'Hi', '--model', 'm', '--base-url', url, '--context-window', '8000'])

  expectRefusal(result, 1, /Cannot reach m at http:\/\/127.*server is running/)
  expect(result.stderr.match(/Cannot reach/g)).toHaveLength(1)
})

test.for([
  ['an unknown flag', ['--modle', 'x'], /unknown option '--modle'/],
  ['a window that is no number', ['--context-window', '8k'], /--context-window.*whole number/],
  ['an unknown back end', ['--sandbox', 'docker'], /--sandbox.*bubblewrap/],
  ['a base URL with no scheme', ['--base-url', 'localhost:8080'], /--base-url must be a whole URL/],
  ['a workspace that is not there', ['--workspace', 'nowhere'], /--workspace nowhere is not a folder/],
  ['an agent that is not there', ['--agent', 'nowhere.ts'], /nowhere\.ts/],
  ['approval for an unknown tool', ['--ask', 'shell'], /--ask shell names no tool.*bash/],
  ['two ways to name a session', ['--continue', '--session', 's'], /--continue.*cannot be used with/],
  ['a store of an unknown kind', ['--store', 'mysql://localhost/x'], /cannot be a mysql/],
])('%s is misuse, and leaves no file', async ([, args, cause]) => {
  const cwd = tempFolder()
  const { flags } = await served([])
  expectRefusal(await turnwise(['run', 'Hi', ...flags, ...args], { cwd }), 2, cause)
  expect(readdirSync(cwd)).toEqual([])
})

test.for([
  ['no model', ['run', 'Hi'], /No model was named.*--model/],
  ['an unknown provider', ['run', 'Hi', '--model', 'gpt-5'], /names no known provider.*--base-url/],
  ['a local model with no window', ['run', 'Hi', '--model', 'ollama/qwen3'], /--context-window/],
  ['an empty prompt', ['run', ' ', '--model', 'openai/gpt-5'], /prompt is empty/],
  ['no prompt', ['run', '--model', 'openai/gpt-5'], /no prompt, and no unfinished turn/],
  ['resuming an unknown session', ['run', '-s', 'x', '--model', 'openai/gpt-5'], /no session "x"/],
  ['an unknown command', ['rnu'], /unknown command 'rnu'/],
  ['showing with no store', ['show', 'x'], /no store at/],
])('%s is misuse', async ([, args, cause]) => {
  expectRefusal(await turnwise(args), 2, cause)
})

test('a wrong option in an agent file is named', async () => {
  const cwd = tempFolder()
  writeFileSync(
    join(cwd, 'agent.mjs'),
    "export default { model: 'openai/gpt-5', compaction: { threshold: 1 } }",
  )
  expectRefusal(
    await turnwise(['run', 'Hi', '--agent', 'agent.mjs'], { cwd }),
    2,
    /unknown option compaction\.threshold/,
  )
})

test.for([
  ['not UTF-8', Buffer.from('\ufeffhello', 'utf16le'), /not UTF-8/],
  ['too long', Buffer.alloc(33 * 2 ** 20, 'a'), /over 32 MB/],
])('piped text that is %s is refused', async ([, input, cause]) => {
  const { flags } = await served([])
  expectRefusal(await turnwise(['run', '-', ...flags], { input }), 2, cause)
})

test('an unwritable store is named, and the model is not called', async () => {
  const cwd = tempFolder()
  const { flags, model } = await served([])
  const run = (store, options = {}) =>
    turnwise(['run', 'Hi', '--store', store, ...flags], { cwd, ...options })
  writeFileSync(join(cwd, 'file'), '')
  mkdirSync(join(cwd, 'locked'))
  chmodSync(join(cwd, 'locked'), 0o500)

  // Modes do not bind root, but a file in place of a folder and a limit on file size do.
  expectRefusal(await run('file/s.db'), 1, /The store file\/s\.db failed.*writable/)
  const command = ['sh', '-c', 'ulimit -f 0; exec "$@"', 'sh', process.execPath, CLI]
  expectRefusal(await run('s.db', { command }), 1, /The store s\.db failed.*free space/)
  if (process.getuid() !== 0) expectRefusal(await run('locked/s.db'), 1, /permission denied/)
  expect(model.requests).toEqual([])
})

test.for([['run', 'Hi', '--model', 'openai/gpt-5'], ['sessions'], ['show', 's']])(
  '%s leaves a file that is not a store as it is',
  async (args) => {
    const cwd = tempFolder()
    writeFileSync(join(cwd, 'notes.txt'), 'My notes\n')

    expectRefusal(
      await turnwise([...args, '--store', 'notes.txt'], { cwd }),
      2,
      /notes\.txt is not a turnwise store/,
    )

    expect(readdirSync(cwd)).toEqual(['notes.txt'])
    expect(readFileSync(join(cwd, 'notes.txt'), 'utf8')).toBe('My notes\n')
  },
)
