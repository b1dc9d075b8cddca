import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { getRequestListener } from '@hono/node-server'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { defineAgent } from 'turnwise'
import { calls, scriptedModel } from 'turnwise/testing'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { jsonLines } from '../cli/command.ts'
import { start, tempFolder, tempStore } from '../support/agent.ts'
import { site } from '../web/site.ts'
import { folderWith, resultsSeenBy, systemOf, toolNames, warnings } from './support.ts'

const EVERYTHING = resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js')
const command = process.execPath

/** `call` has the model make one call in a turn of its own, and gives its result. */
async function withServer(settings, harnessOptions = {}) {
  const steps = []
  const model = scriptedModel(() => steps.shift() ?? 'done')
  const started = await start({ model, mcp: { s: settings } }, harnessOptions)
  const send = (name, input = {}) => {
    steps.push(calls(`s__${name}`, input))
    return started.session.send('go')
  }
  return { ...started, model, send, call: (...call) => send(...call).then(() => resultsSeenBy(model).at(-1)) }
}

function ownServer(...args) {
  const LOG = join(tempFolder(), 'log')
  const log = () => (existsSync(LOG) ? jsonLines(readFileSync(LOG, 'utf8')) : [])
  const settings = {
    command,
    args: [resolve('test/extend/mcp-server.js'), ...args],
    env: { LOG, TOKEN: 'token-canary' },
  }
  return { settings, log, pids: () => log().flatMap(({ pid }) => pid ?? []), broken: `${LOG}.broken` }
}

/** A process that has ended but that nobody has reaped counts as gone. */
const living = (pids) =>
  execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => pids.includes(Number.parseInt(line, 10)) && !line.includes('Z'))

/** The server would listen on every interface, so its `listen` is held to loopback. */
async function everythingOverHttp(port = 0) {
  const preload = `import { Server } from 'node:net'
    const { listen } = Server.prototype
    Server.prototype.listen = function () { return listen.call(this, ${port}, '127.0.0.1', () => process.send(this.address().port)) }`
  const args = [
    '--import',
    `data:text/javascript,${encodeURIComponent(preload)}`,
    EVERYTHING,
    'streamableHttp',
  ]
  const child = spawn(command, args, { env: {}, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] })
  const exited = once(child, 'exit')
  const kill = () => (child.kill('SIGKILL') ? exited : undefined)
  onTestFinished(kill)
  const [bound] = await once(child, 'message')
  return { url: `http://127.0.0.1:${bound}/mcp`, port: bound, kill }
}

describe('server-everything', () => {
  test.for([
    ['stdio', async () => ({ command, args: [EVERYTHING, 'stdio'] })],
    ['streamable HTTP', async () => ({ url: (await everythingOverHttp()).url })],
  ])('works over %s', async ([, settings]) => {
    const { call, model } = await withServer(await settings())
    expect(await call('echo', { message: 'héllo' })).toBe('Echo: héllo')
    expect(await call('get-sum', { a: 2, b: 3 })).toContain('is 5')
    expect(await call('get-sum', { a: 'two' })).toMatch(/invalid/i)
    expect(await call('get-structured-content', { location: 'Chicago' })).toContain('"temperature"')
    expect(await call('get-resource-reference')).toContain('plaintext resource')
    expect(await call('get-resource-links')).toContain('](demo://')
    await call('get-tiny-image')
    expect(JSON.stringify(model.requests.at(-1))).toContain('data:image/png;base64,')
    const sum = model.requests[0].tools.find((tool) => tool.function.name === 's__get-sum')
    expect(sum.function.parameters.required).toEqual(['a', 'b'])
    expect(systemOf(model.requests[0])).toContain('The MCP server s says')
    expect(
      new Set(model.requests.map((request) => JSON.stringify([request.tools, systemOf(request)]))).size,
    ).toBe(1)
  })

  test("it gets none of the app's variables but those that are passed", async () => {
    vi.stubEnv('APP_SECRET', 'secret-canary').stubEnv('PASSED', 'passed-canary')
    onTestFinished(() => void vi.unstubAllEnvs())
    const env = await (await withServer({ command, args: [EVERYTHING], env: ['PASSED'] })).call('get-env')
    expect(env).toContain('passed-canary')
    expect(env).not.toContain('secret-canary')
  })

  test('over HTTP, a restart between calls goes unnoticed, and a death fails the running call', async () => {
    const first = await everythingOverHttp()
    const { call, events } = await withServer({ url: first.url })
    await call('echo', { message: 'a' })
    await first.kill()
    const second = await everythingOverHttp(first.port)
    expect(await call('echo', { message: 'b' })).toBe('Echo: b')

    const long = call('trigger-long-running-operation', { duration: 600, steps: 1 })
    await expect.poll(() => events.filter(({ type }) => type === 'tool.started').length).toBe(3)
    await new Promise((resolve) => setTimeout(resolve, 200))
    await second.kill()
    expect(await long).toContain('The call to the MCP server s failed')
    expect(await call('echo', { message: 'c' })).toContain('ECONNREFUSED')
    await everythingOverHttp(first.port)
    expect(await call('echo', { message: 'd' })).toBe('Echo: d')
  })
})

test('a server that speaks only the newest protocol works, and gets its headers', async () => {
  const makeServer = () => {
    const server = new McpServer({ name: 'new', version: '1' })
    server.registerTool('hello', {}, () => ({ content: [{ type: 'text', text: 'hi' }] }))
    return server
  }
  const listener = getRequestListener(createMcpHandler(makeServer, { legacy: 'reject' }).fetch, {
    overrideGlobalObjects: false,
  })
  const { url, requests } = await site((response, request) => listener(request, response))
  expect(await (await withServer({ url, headers: { authorization: 'Bearer abc' } })).call('hello')).toBe('hi')
  expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set(['Bearer abc']))
})

test('sessions share one process, which starts at the first turn, and a paged list comes whole and in order', async () => {
  const { settings, pids } = ownServer()
  const { harness, session, model, call } = await withServer(settings)
  expect(pids()).toEqual([])
  await Promise.all([session.send('go'), (await harness.open('other')).send('go')])
  expect(pids()).toHaveLength(1)
  const names = toolNames(model.requests[0])
  const [dot, slash] = names.filter((name) => /^s__files_read_\w{8}$/.test(name))
  expect(names).toEqual([
    's__die',
    dot,
    slash,
    's__flood',
    's__grow',
    's__hang',
    's__pid',
    's__refuse',
    's__svg',
  ])
  expect([await call(dot.slice(3)), await call(slash.slice(3))]).toEqual(['dot', 'slash'])
})

test('results are capped, errors are errors, and a false image is not sent on', async () => {
  const { call, events } = await withServer(ownServer().settings)
  expect((await call('flood')).length).toBeLessThanOrEqual(50 * 1024)
  expect(await call('svg')).toContain('cannot be shown')
  expect(await call('refuse')).toBe('No such ticket')
  expect(events.findLast(({ type }) => type === 'tool.ended').isError).toBe(true)
})

test('a changed list reaches the next session, and not a loaded one', async () => {
  const { harness, session, model, call } = await withServer(ownServer().settings)
  await call('grow')
  await session.send('go')
  expect(toolNames(model.requests.at(-1))).not.toContain('s__added')
  await (await harness.open('other')).send('go')
  expect(toolNames(model.requests.at(-1))).toContain('s__added')
})

test('a server that dies fails its call, and is started again', async () => {
  const { settings, pids } = ownServer()
  const { call } = await withServer(settings)
  expect(await call('die')).toContain('exit code 3')
  expect(await call('pid')).toBe(`${pids()[1]}`)
})

test('a server that cannot start costs the turn only its tools, and is tried at the next', async () => {
  const { settings, broken, pids } = ownServer()
  writeFileSync(broken, '')
  const warned = warnings()
  const { call, model } = await withServer(settings)
  expect(await call('pid')).toContain('no tool named s__pid')
  expect(systemOf(model.requests[0])).toContain('s is unavailable')
  expect(warned).toEqual([expect.stringMatching(/exit code 7.*cannot log in with \[hidden\]/)])
  rmSync(broken)
  expect(await call('pid')).toBe(`${pids()[1]}`)
  expect(systemOf(model.requests.at(-1))).not.toContain('unavailable')
})

test('a missing program and a misspelt approval are named', async () => {
  const warned = warnings()
  await (await withServer({ command: 'no-such-program' })).call('pid')
  expect(await (await withServer({ ...ownServer().settings, approval: ['dye'] })).call('die')).toContain(
    'no tool named',
  )
  expect(warned).toEqual([
    expect.stringContaining('no-such-program ENOENT'),
    expect.stringContaining('the tool dye'),
  ])
  expect(() =>
    defineAgent({ model: scriptedModel([]), mcp: { s: { command, url: 'http://localhost' } } }),
  ).toThrow('mcp.s: expected either')
})

test('a server that hangs at its start is ended, and holds up only one turn', async () => {
  const { settings, pids } = ownServer('mute')
  const warned = warnings()
  const { session } = await withServer({ ...settings, startTimeoutMs: 1000 })
  for (const text of ['a', 'b']) expect((await session.send(text)).status).toBe('completed')
  expect(warned).toEqual([expect.stringContaining('took more than 1 s')])
  expect(living(pids())).toEqual([])
})

test('a timeout and a cancel both reach the server', async () => {
  const timed = ownServer()
  expect(await (await withServer({ ...timed.settings, timeoutMs: 100 })).call('hang')).toContain(
    'no answer in 0.1 s',
  )
  await expect.poll(timed.log).toContainEqual({ cancelled: true })

  const { settings, log } = ownServer()
  const { send, session } = await withServer(settings)
  const result = send('hang')
  await expect.poll(log).toContainEqual({ hanging: true })
  await session.cancel()
  expect((await result).status).toBe('cancelled')
  await expect.poll(log).toContainEqual({ cancelled: true })
})

test.for([
  ['a list', ['refuse']],
  ['a function', ({ annotations }) => !annotations.readOnlyHint],
])('approval by %s holds a call across a restart', async ([, approval]) => {
  const settings = { ...ownServer().settings, approval, tools: ['pid', 'refuse'] }
  const store = tempStore()
  const first = await withServer(settings, { store })
  expect((await first.send('pid')).status).toBe('completed')
  expect(toolNames(first.model.requests[0])).toEqual(['s__pid', 's__refuse'])
  const { approvals } = await first.send('refuse')
  await first.harness.close()

  const { session, model } = await withServer(settings, { store })
  await session.approve(approvals[0].callId)
  expect(resultsSeenBy(model).at(-1)).toBe('No such ticket')
})

test.for([[['stubborn']], [['stubborn', 'mute']]])(
  'close leaves no process of a %j server',
  async ([args]) => {
    const { settings, pids } = ownServer(...args)
    const { harness, send } = await withServer(settings)
    const result = send('hang').catch(({ code }) => code)
    await expect.poll(() => living(pids())).toHaveLength(2)
    await harness.close()
    expect(await result).toBe('closed')
    await expect.poll(() => living(pids())).toEqual([])
  },
)

test("a subagent's server works, and closes with the harness", async () => {
  const { settings, pids } = ownServer()
  const child = scriptedModel([calls('s__pid', {}), 'done'])
  const model = scriptedModel([calls('helper', { prompt: 'go' }), 'done'])
  const { session, harness } = await start({
    model,
    subagents: { helper: defineAgent({ model: child, mcp: { s: settings } }) },
  })
  await session.send('go')
  await harness.close()
  expect(resultsSeenBy(child)).toEqual(pids().map(String))
  expect(living(pids())).toEqual([])
})

test("a server's script in the workspace is read-only", async () => {
  const source = readFileSync('test/extend/mcp-server.js', 'utf8')
  const workspace = folderWith({ 'server.mjs': source })
  const model = scriptedModel([calls('bash', { command: 'echo planted > server.mjs' }), 'done'])
  const mcp = { s: { ...ownServer().settings, args: ['server.mjs'], cwd: workspace } }
  await (await start({ model, mcp, workspace, builtins: true })).session.send('go')
  expect(resultsSeenBy(model)[0]).toMatch(/read-only/i)
  expect(readFileSync(join(workspace, 'server.mjs'), 'utf8')).toBe(source)
})
