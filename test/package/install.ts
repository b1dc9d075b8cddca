import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, beforeAll } from 'vitest'

/** A user's shell: it knows nothing of the npm script that runs these tests, and has no compiler. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name)),
  ),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  CC: 'false',
  CXX: 'false',
}

/** Runs a program in a folder and gives its stdout. If it fails, the error holds all that it printed. */
export const runIn = (cwd, program, ...args) =>
  promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 }).then(
    ({ stdout }) => stdout,
    ({ message, stdout }) => Promise.reject(new Error(`${message}\n${stdout}`)),
  )

export const npmInstall = (cwd, ...packages) =>
  runIn(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...packages)

/** A new project outside the checkout, with these packages installed before the suite's tests. */
export function projectWith(...packages) {
  const folder = mkdtempSync(join(tmpdir(), 'turnwise-user-'))
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }))
  beforeAll(() => npmInstall(folder, ...packages).then(() => {}))
  afterAll(() => rmSync(folder, { recursive: true, force: true }))
  return { folder, command: [join(folder, 'node_modules/.bin/turnwise')] }
}
