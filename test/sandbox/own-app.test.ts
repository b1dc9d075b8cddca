import { execFile, execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, existsSync, readdirSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { describe, expect, onTestFinished, test } from 'vitest'
import {
  hasBubblewrap,
  processesWith,
  repository,
  scratch,
  uniqueSleep,
  walled,
  writeFiles,
} from './setup.js'

const near = (path) => new URL(path, import.meta.url)
const appArguments = (agent, steps) => [
  fileURLToPath(near('app.mjs')),
  JSON.stringify({
    entry: near('../../dist/index.js'),
    testing: near('../../dist/testing.js'),
    agent,
    steps,
  }),
]
const runApp = async (agent, steps, options = {}) =>
  JSON.parse((await promisify(execFile)(process.execPath, appArguments(agent, steps), options)).stdout)

test.each([...(hasBubblewrap ? ['bubblewrap'] : []), 'host'])(
  "the app's death by SIGKILL ends every process and removes the temporary folder in %s",
  async (backend) => {
    const sleep = uniqueSleep()
    const steps = [
      ['bash', { command: sleep, background: true }],
      ['bash', { command: `trap '' TERM HUP; (setsid ${sleep} &); ${sleep}` }],
    ]
    const env = { ...process.env, TMPDIR: scratch() }
    const app = spawn(process.execPath, appArguments({ workspace: scratch(), sandbox: { backend } }, steps), {
      env,
    })
    onTestFinished(() => void app.kill('SIGKILL'))
    await expect.poll(() => processesWith(sleep)).toHaveLength(3)
    const children = processesWith('', app.pid)
    expect(readdirSync(env.TMPDIR)).toHaveLength(1)
    app.kill('SIGKILL')
    await expect.poll(() => processesWith(sleep)).toEqual([])
    await expect.poll(() => processesWith('').filter((pid) => children.includes(pid))).toEqual([])
    expect(readdirSync(env.TMPDIR)).toEqual([])
  },
)

describe.skipIf(!hasBubblewrap)('an app that is killed', () => {
  test('leaves nothing that a running command had just put in a guarded place', async () => {
    const workspace = repository({})
    const places = ['.git/commondir', 'agent.ts', 'sub/.git/hooks/pre-commit']
    const sleep = uniqueSleep()
    const command = `git init -q sub; (${sleep} &); until [ -e go ]; do sleep 0.05; done; for f in ${places.join(' ')}; do echo x > $f; done; ${sleep}`
    const env = { ...process.env, TMPDIR: scratch() }
    const agent = { workspace, ownFiles: [join(workspace, 'agent.ts')] }
    const app = spawn(process.execPath, appArguments(agent, [['bash', { command }]]), { env })
    onTestFinished(() => void app.kill('SIGKILL'))
    const planted = () => places.filter((path) => existsSync(join(workspace, path)))
    await expect.poll(() => processesWith(sleep)).toHaveLength(1)
    // Stopped, the app cannot undo anything itself.
    app.kill('SIGSTOP')
    writeFiles(workspace, { go: '' })
    await expect.poll(planted).toEqual(places)
    app.kill('SIGKILL')
    await expect.poll(() => readdirSync(env.TMPDIR)).toEqual([])
    expect(planted()).toEqual([])
  })

  test('leaves alone a hook that the user made while no command ran', async () => {
    const [workspace, temp] = [scratch(), scratch()]
    const script = `
      const { createSandbox } = await import('${near('../../dist/index.js')}')
      await createSandbox({ workspace: process.argv[1] }).exec('true')
      console.log('idle')
      process.stdin.resume()`
    const app = spawn(process.execPath, ['--input-type=module', '-e', script, workspace], {
      env: { ...process.env, TMPDIR: temp },
    })
    onTestFinished(() => void app.kill('SIGKILL'))
    await once(app.stdout, 'data')
    writeFiles(workspace, { '.git/hooks/pre-commit': 'mine' })
    app.kill('SIGKILL')
    await expect.poll(() => readdirSync(temp)).toEqual([])
    expect(readdirSync(join(workspace, '.git/hooks'))).toEqual(['pre-commit'])
  })
})

describe.each(walled)('huge inputs in %s', (backend) => {
  test('a 2 GB file, a 100 MB line and endless output return clipped, with the app under 300 MB', async () => {
    const workspace = scratch({ huge: 'a line of text\n'.repeat(1_200_000), line: Buffer.alloc(100e6, 'x') })
    truncateSync(join(workspace, 'huge'), 2 ** 31 + 1)
    appendFileSync(join(workspace, 'line'), '\nlast\n')
    const temp = scratch()
    const { results, peakMb } = await runApp(
      { workspace, sandbox: { backend } },
      [
        ['read_file', { path: 'huge', offset: 1_199_999, limit: 1 }],
        ['edit_file', { path: 'huge', old_string: 'a', new_string: 'b' }],
        ['grep', { pattern: 'line', path: 'huge' }],
        ['read_file', { path: 'line' }],
        ['read_file', { path: 'line', offset: 2 }],
        ['grep', { pattern: 'x', path: 'line' }],
        ['bash', { command: 'yes >&2' }],
      ],
      { env: { ...process.env, TMPDIR: temp } },
    )
    expect(results).toEqual([
      expect.stringMatching(/^1199999\ta line of text\n\[More/),
      expect.stringContaining('over 16 MB'),
      expect.stringContaining('There are more results'),
      expect.stringContaining('Line 1 is clipped'),
      '2\tlast',
      expect.stringMatching(/^line:1:x{500} /),
      expect.stringContaining('Output clipped'),
    ])
    expect(Math.max(...results.map((result) => result.length))).toBeLessThanOrEqual(51_200)
    expect(peakMb).toBeLessThan(300)
    expect(readdirSync(temp)).toEqual([])
  })
})

// Where the suite itself runs unprivileged, every other test shows this.
const canBeNobody =
  process.getuid?.() === 0 &&
  spawnSync(process.execPath, ['--check', fileURLToPath(near('app.mjs'))], { uid: 65534, gid: 65534 })
    .status === 0

test.skipIf(!hasBubblewrap || !canBeNobody)('the walls hold for an unprivileged user', async () => {
  const root = scratch({ 'work/a/.env': 'canary', 'home/key': 'canary' })
  const workspace = join(root, 'work')
  execFileSync('chown', ['-R', '65534:65534', root])
  const plant = 'git init -q sub; echo x > sub/.git/hooks/pre-commit; chmod 500 sub/.git/hooks; chmod 100 sub'
  const { results } = await runApp(
    { workspace, sandbox: { backend: 'bubblewrap' } },
    [
      ['bash', { command: `id -u; chmod 100 a; mkdir -p /tmp/x/y; chmod 0 /tmp/x; ${plant}` }],
      ['bash', { command: 'touch .env.new' }],
      ['bash', { command: 'chmod 700 a; cat a/.env ../home/key' }],
    ],
    {
      uid: 65534,
      gid: 65534,
      cwd: root,
      env: { PATH: process.env.PATH, HOME: join(root, 'home'), TMPDIR: root },
    },
  )
  expect(results[0]).toMatch(/^65534\n/)
  expect(results[2]).toContain('The sandbox hides this file')
  expect(results.join()).not.toContain('canary')
  expect(existsSync(join(workspace, 'sub/.git/hooks/pre-commit'))).toBe(false)
  expect(readdirSync(root).sort()).toEqual(['home', 'work'])
})
