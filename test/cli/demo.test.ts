import { readdirSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { tempFolder } from '../support/agent.js'
import { served, turnwise } from './command.js'

const npmStart = [process.execPath, fileURLToPath(new URL('../../scripts/start.js', import.meta.url))]

const TOUR = [
  'The model is scripted',
  'FAIL: expected 42',
  'compacting]',
  'Compacted the context',
  'edit_file: total.sh',
  'kill -9',
  'Resuming an unfinished turn',
  'PASS: 10',
  'finishing → idle',
  '--model anthropic/',
]

test.for([
  ['in the best sandbox here', () => ({})],
  ['with no program on PATH', () => ({ PATH: tempFolder() })],
])(
  'the tour mends a file, compacts, is killed and resumes %s, and leaves nothing',
  async ([, environment]) => {
    const cwd = tempFolder()

    const { code, stdout, stderr } = await turnwise([], {
      cwd,
      command: npmStart,
      env: { ...environment(), TMPDIR: cwd },
    })

    expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
    expect(
      TOUR.filter((step) => stdout.includes(step)).sort((a, b) => stdout.indexOf(a) - stdout.indexOf(b)),
    ).toEqual(TOUR)
    expect(stdout.match(/● edit_file/g)).toHaveLength(1)
    expect(readdirSync(cwd)).toEqual([])
  },
)

test('npm start with a prompt and a model runs the agent where the user stood', async () => {
  const stood = tempFolder()
  const { flags } = await served(['Hello'])

  const result = await turnwise(['Say hello', ...flags], { command: npmStart, env: { INIT_CWD: stood } })

  expect(result).toMatchObject({ code: 0, stdout: 'Hello\n' })
  expect(readdirSync(stood)).toEqual(['.turnwise'])
})
