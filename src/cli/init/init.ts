import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { findEntry, namesIn } from '../../agent/text-file.js'
import { messageOf } from '../../conversation/errors.js'
import { resolveModel } from '../../models/resolve.js'
import { entryAt } from '../../sandbox/paths.js'
import { misuse } from '../failure.js'
import { shellWord } from '../terminal-text.js'
import { agentFiles, packageJson } from './templates.js'

const DEFAULT_MODEL = 'anthropic/claude-opus-4.8'
/** The running copy. The name is not on npm, where it could install a stranger's package. */
const SOURCE = `file:${resolve(fileURLToPath(new URL('..', import.meta.url)))}`

/** Writes a new agent. It replaces no file. */
export function init(folder: string, { model = process.env.TURNWISE_MODEL || DEFAULT_MODEL }): void {
  checkModel(model)
  const files = agentFiles(model)
  refuseClash(folder, Object.keys(files))
  const isInstalled = hasTurnwise(folder)
  if (!isInstalled && !findEntry(folder, 'package.json')) files['package.json'] = packageJson(SOURCE)
  if (!findEntry(folder, '.gitignore')) files['.gitignore'] = 'node_modules\n.turnwise\n.env\n'
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), text, { flag: 'wx' })
    console.log(`Wrote ${path}`)
  }
  if (addTestScript(join(folder, 'package.json'))) console.log('Added a test script to package.json')
  const steps = [
    resolve(folder) !== resolve() && `cd ${shellWord(folder)}`,
    !isInstalled && (files['package.json'] ? 'npm install' : `npm install ${shellWord(SOURCE)} zod`),
    'node --test agent.test.mjs',
    'npx turnwise chat --agent .',
  ]
  console.log(`\nThe model, ${model}, is set in agent.ts. Next:\n  ${steps.filter(Boolean).join('\n  ')}`)
}

function checkModel(model: string): void {
  try {
    resolveModel(model)
  } catch (error) {
    throw misuse(messageOf(error))
  }
}

/** Scripts that are in a tools folder already would be run as tools. */
function refuseClash(folder: string, paths: string[]): void {
  if (entryAt(folder)?.isFile()) throw misuse(`${folder} is a file. Name a folder.`)
  for (const name of [
    ...paths.map((path) => path.replace(/\/.*/, '')),
    'agent.js',
    'agent.mjs',
    'agent.mts',
  ]) {
    const found = findEntry(folder, name)
    if (found && !(entryAt(found)?.isDirectory() && namesIn(found).length === 0))
      throw misuse(`${found} exists, so nothing was written. Name another folder: turnwise init my-agent`)
  }
}

/** Whether the folder, or a package that it is in, has turnwise installed. */
function hasTurnwise(folder: string): boolean {
  const path = resolve(folder)
  return (
    !!entryAt(join(path, 'node_modules/turnwise')) || (dirname(path) !== path && hasTurnwise(dirname(path)))
  )
}

/** `npm install` and `npm init` leave a package.json with no test, or one that only fails. */
function addTestScript(path: string): boolean {
  try {
    const text = readFileSync(path, 'utf8')
    const manifest = JSON.parse(text)
    if (manifest.scripts?.test && !manifest.scripts.test.includes('no test specified')) return false
    manifest.scripts = { ...manifest.scripts, test: 'node --test' }
    writeFileSync(path, `${JSON.stringify(manifest, null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`)
    return true
  } catch {
    // The test runs without it, by the command that is printed.
    return false
  }
}
