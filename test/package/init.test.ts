import { calls } from 'turnwise/testing'
import { expect, inject, test } from 'vitest'
import { served, turnwise } from '../cli/command.js'
import { folderWith, resultsSeenBy, toolFile } from '../extend/support.js'
import { serves } from '../web/site.js'
import { npmInstall, runIn } from './install.js'

test('in an empty folder: install, init, add a tool, run a turn that calls it, and pass the test', async () => {
  const cwd = folderWith()
  const command = [`${cwd}/node_modules/.bin/turnwise`]
  await npmInstall(cwd, '--prefix', '.', inject('tarball'))
  expect(await turnwise(['init'], { cwd, command })).toMatchObject({ code: 0, stderr: '' })
  folderWith({ 'tools/double.ts': toolFile('2 * n') }, cwd)

  const { flags, model } = await served([
    calls('double', { n: 21 }),
    calls('load_skill', { name: 'release-notes' }),
    '42.',
  ])
  const result = await turnwise(['run', 'Double 21', '--agent', '.', ...flags], { cwd, command })
  expect(result).toMatchObject({ code: 0, stdout: '42.\n' })
  expect(resultsSeenBy(model)).toEqual(['42', expect.stringContaining('List the commits')])
  expect(await runIn(cwd, 'npm', 'test')).toMatch(/pass 1\n.*fail 0/)

  // A folder with no install links this copy, whose prepare script then has nothing to build.
  const elsewhere = folderWith()
  await turnwise(['init'], { cwd: elsewhere, command })
  await npmInstall(elsewhere)
  expect(await runIn(elsewhere, 'npm', 'test')).toMatch(/pass 1\n.*fail 0/)

  // These need files and packages that only an install can show to be missing.
  const page = await serves('text/html', '<h2>Tides</h2><p>High and <b>low</b>')
  const everything = `${process.cwd()}/node_modules/.bin/mcp-server-everything`
  const options = { web: { allow: [page.host] }, mcp: { all: { command: everything } }, telemetry: true }
  folderWith({ 'agent.ts': `export default ${JSON.stringify(options)}` }, cwd)
  const second = await served([
    calls('web_fetch', { url: page.url }),
    calls('all__echo', { message: 'hi' }),
    'Done.',
  ])
  expect(await turnwise(['run', 'Go', '--agent', '.', ...second.flags], { cwd, command })).toMatchObject({
    code: 0,
    stdout: 'Done.\n',
  })
  expect(resultsSeenBy(second.model)).toEqual([expect.stringContaining('High and **low**'), 'Echo: hi'])
})
