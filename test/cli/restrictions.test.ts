import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls } from 'turnwise/testing'
import { expect, test, vi } from 'vitest'
import { said, tempFolder } from '../support/agent.js'
import { served, startTurnwise, turnwise } from './command.js'

const write = calls('write_file', { path: 'made.txt', content: 'x' })
const WAIT = { timeout: 20_000 }

/** Kills a first run during its model call. The script answers the calls after that one. */
async function killedRun(cwd, firstFlags, script) {
  const { flags, model } = await served((_, index) =>
    index === 0 ? new Promise(() => {}) : script[index - 1],
  )
  const first = startTurnwise(['run', 'Go', '-s', 'a', ...firstFlags, ...flags], { cwd })
  await vi.waitFor(() => expect(model.requests).toHaveLength(1), WAIT)
  first.child.kill('SIGKILL')
  await first.ended
  return { flags, model }
}

test('--ask and --deny hold when a killed turn goes on without them', async () => {
  const cwd = tempFolder()
  writeFileSync(join(cwd, 'key.pem'), 'top secret')
  const script = [calls('read_file', { path: 'key.pem' }), write]
  const { flags, model } = await killedRun(cwd, ['--ask', 'write_file', '--deny', '*.pem'], script)

  const { code, stderr } = await turnwise(['run', '--ask', 'bash', ...flags], { cwd })

  expect(code).toBe(3)
  expect(stderr).toContain("session's start: --ask write_file --deny '*.pem'")
  expect(stderr).toContain('began without it: --ask bash')
  expect(model.requests).toHaveLength(3)
  expect(said(model.requests[2]).join()).not.toContain('top secret')
  expect(existsSync(join(cwd, 'made.txt'))).toBe(false)
  const onHost = await turnwise(['run', '--approve', 'all', '--sandbox', 'host', ...flags], { cwd })
  expect(onHost).toMatchObject({ code: 2, stderr: expect.stringContaining('began with --deny') })
})

test('--ask holds when a server resumes the turn', async () => {
  const cwd = tempFolder()
  const { flags } = await killedRun(cwd, ['--ask', 'write_file'], [write, 'Written.'])

  startTurnwise(['serve', '--port', '0', ...flags], { cwd })

  await vi.waitFor(
    async () => expect((await turnwise(['sessions'], { cwd })).stdout).toContain('waiting'),
    WAIT,
  )
  expect(existsSync(join(cwd, 'made.txt'))).toBe(false)
})

test('flags that widen do not come back from the store', async () => {
  const [cwd, outside] = [tempFolder(), tempFolder()]
  writeFileSync(join(outside, 'note'), 'from outside')
  const widening = ['--network', '--readable', outside, '--env', 'WORD=passed-on', '--sandbox', 'host']
  const script = [calls('bash', { command: `echo "[$WORD]"; cat ${outside}/note` }), 'Done.']
  const { flags, model } = await killedRun(cwd, widening, script)

  expect(await turnwise(['run', ...flags], { cwd })).toMatchObject({ code: 0 })

  expect(said(model.requests[2]).at(-1)).toContain('[]')
  expect(said(model.requests[2]).at(-1)).not.toContain('from outside')
  expect((await turnwise(['export', 'a'], { cwd })).stdout).not.toMatch(/commandLine|passed-on/)
})

test("an agent's rules, a stronger sandbox and a narrower folder are not lost by leaving out a flag", async () => {
  const cwd = tempFolder()
  mkdirSync(join(cwd, 'sub'))
  writeFileSync(join(cwd, 'agent.mjs'), "export default { sandbox: { backend: 'host' } }")
  const { flags } = await served(['One.', calls('bash', { command: 'true' }), 'Two.'])
  const run = (...args) => turnwise(['run', 'Go', '-s', 'a', ...args, ...flags], { cwd })
  const [agent, workspace] = [
    ['--agent', 'agent.mjs'],
    ['--workspace', 'sub'],
  ]
  await run(...agent, ...workspace, '--sandbox', 'virtual')

  expect(await run(...workspace)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/--agent .*agent.mjs/),
  })
  expect(await run(...agent)).toMatchObject({ code: 2, stderr: expect.stringMatching(/--workspace .*sub/) })
  expect(await run(...agent, ...workspace)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Sandbox: virtual'),
  })
})

test('a subagent is no way around --ask', async () => {
  const cwd = tempFolder()
  const { flags, url } = await served([calls('aide', { prompt: 'Write it' }), write])
  const model = JSON.stringify({ id: 'm', baseURL: url, contextWindow: 50_000 })
  writeFileSync(
    join(cwd, 'agent.ts'),
    `import { defineAgent } from 'turnwise'\nexport default { subagents: { aide: defineAgent({ model: ${model} }) } }`,
  )

  const { code } = await turnwise(['run', 'Go', '--agent', 'agent.ts', '--ask', 'write_file', ...flags], {
    cwd,
  })

  expect(code).toBe(3)
  expect(existsSync(join(cwd, 'made.txt'))).toBe(false)
})

test('a server does not resume a turn in a wider folder than it began in', async () => {
  const cwd = tempFolder()
  mkdirSync(join(cwd, 'sub'))
  const { flags, model } = await killedRun(cwd, ['--workspace', 'sub'], [write, 'Written.'])

  const { output } = startTurnwise(['serve', '--port', '0', ...flags], { cwd })

  await vi.waitFor(() => expect(output.stderr).toMatch(/--workspace .*sub/), WAIT)
  await vi.waitFor(() => expect(output.stdout).toContain('Listening'), WAIT)
  expect(model.requests).toHaveLength(1)
})

test("a server's unfinished turn goes on in no other folder, through run or another server", async () => {
  const [began, other] = [tempFolder(), tempFolder()]
  const { flags, model } = await served((_, index) => (index === 0 ? new Promise(() => {}) : write))
  const args = ['--store', join(tempFolder(), 'shared.db'), ...flags]
  const env = { TURNWISE_TOKEN: 'a-token-that-is-long-enough' }
  const first = startTurnwise(['serve', '--port', '0', ...args], { cwd: began, env })
  const url = await vi.waitFor(() => /http\S+/.exec(first.output.stdout)[0], WAIT)
  await fetch(`${url}/sessions/a/messages`, {
    method: 'POST',
    headers: { authorization: `Bearer ${env.TURNWISE_TOKEN}`, 'content-type': 'application/json' },
    body: '{"content":"Go"}',
  })
  await vi.waitFor(() => expect(model.requests).toHaveLength(1), WAIT)
  first.child.kill('SIGKILL')
  await first.ended

  const refusal = expect.stringContaining(`another folder. Add --workspace ${began}`)
  expect(await turnwise(['run', ...args], { cwd: other })).toMatchObject({ code: 2, stderr: refusal })
  const { output } = startTurnwise(['serve', '--port', '0', ...args], { cwd: other })
  await vi.waitFor(() => expect(output.stderr).toEqual(refusal), WAIT)
  expect(model.requests).toHaveLength(1)
})

test('--ask holds in a fork, and in an import of it', async () => {
  const cwd = tempFolder()
  const { flags } = await served(['One.', write])
  await turnwise(['run', 'Go', '-s', 'a', '--ask', 'write_file', ...flags], { cwd })
  await turnwise(['fork', 'a', '--as', 'b'], { cwd })
  const { stdout } = await turnwise(['export', 'b'], { cwd })
  await turnwise(['import', '-', '--as', 'c'], { cwd, input: stdout })

  expect(await turnwise(['run', 'Write', '-s', 'c', ...flags], { cwd })).toMatchObject({ code: 3 })
})
