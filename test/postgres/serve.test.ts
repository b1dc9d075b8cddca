import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createClient } from 'turnwise/client'
import { gate, says } from 'turnwise/testing'
import { expect, onTestFinished, test } from 'vitest'
import { CLI, served, startTurnwise, turnwise } from '../cli/command.js'
import { tempFolder } from '../support/agent.js'
import { describeOnPostgres, nodeRunsCluster, PASSWORD, sql } from '../support/postgres.js'

const token = 'a-token-for-every-node'

test('without pg, or pg-boss, the command says what to install', async () => {
  const [root, copy] = [dirname(dirname(CLI)), tempFolder()]
  for (const name of ['dist', 'package.json']) cpSync(join(root, name), join(copy, name), { recursive: true })
  mkdirSync(join(copy, 'node_modules'))
  for (const name of readdirSync(join(root, 'node_modules')).filter((each) => !/^pg(-boss)?$/.test(each)))
    symlinkSync(join(root, 'node_modules', name), join(copy, 'node_modules', name))
  const options = { command: [process.execPath, join(copy, 'dist/cli.js')] }
  const store = ['--store', `postgres://user:${PASSWORD}@127.0.0.1:1/none`]
  const { flags } = await served([])
  const listed = await turnwise(['sessions', ...store], options)
  const serving = await turnwise(['serve', ...store, ...flags], options)
  expect(listed.stderr).toContain('Run "npm install pg"')
  expect(serving.stderr).toContain(nodeRunsCluster ? 'Run "npm install pg-boss"' : 'needs Node 22.12')
  expect([listed.code, serving.code]).toEqual([2, 2])
  expect(listed.stderr + serving.stderr).not.toContain(PASSWORD)
})

describeOnPostgres(
  'turnwise serve on Postgres',
  (postgres) => {
    test('any node takes a request, and SIGTERM hands a turn over with no heartbeat to wait out', async () => {
      const store = postgres.newStore()
      const { flags } = await served([
        says(['Cut ', 'off'], { during: gate() }),
        'Handed over',
        'Through AG-UI',
      ])
      const startServer = async (...more) => {
        const args = ['serve', '--store', store, '--port', '0', ...flags, ...more]
        const server = startTurnwise(args, { env: { TURNWISE_TOKEN: token } })
        await expect.poll(() => server.output.stdout + server.output.stderr).toContain('Listening on')
        return { ...server, url: /http\S+/.exec(server.output.stdout)[0] }
      }
      const [front, first] = await Promise.all([startServer('--concurrency', '0'), startServer()])
      const session = createClient({ url: front.url, token }).session('s')
      onTestFinished(() => session.close())
      const result = session.send('Go')
      await expect.poll(() => session.view.getSnapshot().context.draft).toContain('Cut')

      await startServer()
      const jobs = `SELECT id FROM ${new URL(store).searchParams.get('schema')}_jobs.job WHERE state = 'active'`
      const [held] = await sql(store, jobs)
      first.child.kill('SIGTERM')
      const ended = await first.ended
      expect(ended.code).toBe(0)
      expect(held).toBeDefined()
      expect(await sql(store, jobs)).not.toContainEqual(held)
      expect(ended.stdout + ended.stderr).not.toContain(PASSWORD)
      expect(await result).toMatchObject({ status: 'completed', text: 'Handed over' })

      const run = await fetch(`${front.url}/ag-ui`, {
        method: 'POST',
        headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
        body: JSON.stringify({
          threadId: 's',
          runId: 'r',
          messages: [{ id: 'm', role: 'user', content: 'More' }],
        }),
      })
      expect(await run.text()).toMatch(/AG-UI[\s\S]*RUN_FINISHED/)
    })
  },
  { cluster: true },
)
