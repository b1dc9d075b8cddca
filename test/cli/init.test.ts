import { readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { tempFolder } from '../support/agent.js'
import { CLI, turnwise } from './command.js'

test('init never has turnwise installed by its name, which is not ours on npm', async () => {
  const source = `file:${dirname(dirname(CLI))}`
  const [empty, project] = [tempFolder(), tempFolder()]
  writeFileSync(join(project, 'package.json'), '{}')

  await turnwise(['init'], { cwd: empty })
  const { stdout } = await turnwise(['init'], { cwd: project })

  expect(JSON.parse(readFileSync(join(empty, 'package.json'), 'utf8')).dependencies.turnwise).toBe(source)
  expect(stdout).toContain(source)
})
