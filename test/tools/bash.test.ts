import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { summarizeOldest } from 'turnwise'
import { calls } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { hasBubblewrap, processesWith, scratch, uniqueSleep, walled } from '../sandbox/setup.js'
import { drive } from './drive.js'

const jobOf = (result) => /Job (\w+)/.exec(result)[1]

describe.each([...walled, 'host'])('%s', (backend) => {
  const start = (more = {}) => drive({ sandbox: { backend }, ...more })

  test('gives both streams and the exit code, and waits for neither stdin nor a background process', async () => {
    const { bash } = await start()
    expect(await bash('echo out; echo err >&2; exit 3')).toBe('out\n[stderr]\nerr\n[exit code 3]')
    expect(await bash('cat; read x')).toBe('[exit code 1]')
    expect(await bash('sleep 600 & echo done')).toMatch(/^done\n/)
  })

  test('a timeout returns the output so far', async () => {
    const { bash } = await start()
    await bash('true')
    expect(await bash("echo early; trap '' TERM; sleep 99 & wait; echo late", { timeout: 1 })).toMatch(
      /early\n(\[stderr.*\n)?\[Timed out after 1 s/s,
    )
    expect(await bash('while true; do :; done', { timeout: 0.2 })).toContain('Timed out')
    expect(await bash('echo again')).toBe('again\n[exit code 0]')
  })

  test('long output keeps its head and tail, and read_file pages the rest', async () => {
    const { bash, read } = await start()
    const result = await bash('seq 1 50000')
    expect(result).toMatch(/^1\n2\n.*Output clipped.*\n50000\n\[exit code 0]$/s)
    expect(result.split('\n').length).toBeLessThanOrEqual(2000)
    expect(await read(/on (\S+) for/.exec(result)[1], { offset: 25000, limit: 1 })).toMatch(/^25000\t25000\n/)
  })

  test('a job runs on, can be polled and stopped, and is reported gone after a compaction and a restart', async () => {
    const place = { workspace: scratch(), store: join(scratch(), 'store.db') }
    const { bash, call, harness, session } = await start({
      ...place,
      compaction: { strategy: summarizeOldest({ keepRecentTokens: 1 }) },
    })
    const waiter = jobOf(await bash('until [ -e go ]; do sleep 0.05; done; echo went', { background: true }))
    const [stopped, lost] = [
      jobOf(await bash('sleep 600', { background: true })),
      jobOf(await bash('sleep 601', { background: true })),
    ]
    expect(await call('bash', { job: waiter })).toContain('is running')
    const wait = () => call('bash', { job: waiter, timeout: 0.2 })
    // Equal results would count as a loop.
    expect(await wait()).not.toBe(await wait())
    await bash('touch go')
    expect(await call('bash', { job: waiter, timeout: 30 })).toBe(
      `went\n[exit code 0]\n[Job ${waiter} has ended.]`,
    )
    expect(await call('bash', { job: stopped, stop: true })).toContain('has ended')
    await session.compact()
    expect(JSON.stringify(await session.context())).not.toContain(lost)
    await harness.close()

    const reopened = await start(place)
    expect(await reopened.bash('true')).toContain(`Job ${lost} is gone`)
    expect(await reopened.bash(':')).toBe('[exit code 0]')
    expect(await reopened.call('bash', { job: lost, stop: true })).toContain('is gone')
  })
})

describe.each([...(hasBubblewrap ? ['bubblewrap'] : []), 'host'])('the process tree in %s', (backend) => {
  const stubborn = (sleep) => `trap '' TERM; (setsid ${sleep} &); ${sleep} & echo started; wait`

  test.each(['cancel', 'close'])('ends on %s', async (how) => {
    const { session, harness, script } = await drive({ sandbox: { backend } })
    const sleep = uniqueSleep()
    script.push(calls('bash', { command: stubborn(sleep) }))
    const turn = session.send('Go.').catch((error) => error)
    await expect.poll(() => processesWith(sleep)).toHaveLength(2)
    await (how === 'cancel' ? session.cancel() : harness.close())
    await turn
    await expect.poll(() => processesWith(sleep)).toEqual([])
  })

  test('ends on a timeout and with the command, and a job beside it lives', async () => {
    const { bash } = await drive({ sandbox: { backend } })
    const [job, sleep] = [uniqueSleep(), uniqueSleep()]
    await bash(job, { background: true })
    expect(await bash(stubborn(sleep), { timeout: 0.5 })).toContain('Timed out')
    expect(await bash(`${sleep} >/dev/null 2>&1 &`)).toContain('Use background: true')
    await expect.poll(() => processesWith(sleep)).toEqual([])
    expect(processesWith(job)).toHaveLength(1)
  })
})

describe.skipIf(!hasBubblewrap)('in bubblewrap', () => {
  test('a later command reaches a server that a job started', async () => {
    const { bash } = await drive()
    await bash(`node -e "http.createServer((_, response) => response.end('hello')).listen(8123)"`, {
      background: true,
    })
    const get = `node -e "fetch('http://localhost:8123').then((response) => response.text()).then(console.log)"`
    expect(await bash(`until ${get} 2>/dev/null; do sleep 0.1; done`)).toBe('hello\n[exit code 0]')
  })

  test('the sandbox starts again after its process is killed, with its temporary files', async () => {
    const { bash } = await drive()
    expect(await bash('echo kept > /tmp/f; kill -9 $PPID; sleep 60')).toContain('The sandbox stopped')
    expect(await bash('cat /tmp/f')).toBe('kept\n[exit code 0]')
  })

  test('takes a command longer than one argument can be, and an emptied /tmp', async () => {
    const { bash } = await drive()
    expect(await bash(`rm -rf /tmp/home; wc -c <<END\n${'x'.repeat(200_000)}\nEND`)).toBe(
      '200001\n[exit code 0]',
    )
  })
})

test('on a small window both streams fit, each with its tail, and the exit code', async () => {
  const { bash } = await drive({ contextWindow: 16_000 })
  const result = await bash("seq 20000 | sed 's/^/你好/'; seq 20000 | sed 's/^/e/' >&2; exit 4")
  expect(Buffer.byteLength(result)).toBeLessThanOrEqual(16_000)
  expect(result).toMatch(/^你好1\n.*\n你好20000\n\[stderr]\ne1\n.*\ne20000\n\[exit code 4]$/s)
})

test('the description names the shell, and a turn with no sandbox call starts nothing', async () => {
  const workspace = join(scratch(), 'unmade')
  const before = processesWith('', process.pid)
  const { session, model } = await drive({ workspace, sandbox: { backend: 'auto' } })
  await session.send('Hello.')
  const { description } = model.requests[0].tools.find((tool) => tool.function.name === 'bash').function
  expect(description).toMatch(/The shell is (real|a virtual) bash/)
  expect(existsSync(workspace)).toBe(false)
  expect(processesWith('', process.pid)).toEqual(before)
})
