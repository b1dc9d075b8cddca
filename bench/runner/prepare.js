import { execFileSync } from 'node:child_process'
import { existsSync, globSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const ROOT = join(import.meta.dirname, '../..')
const PEERS = join(ROOT, 'bench/peers')

const run = (cwd, [command, ...args], env) =>
  execFileSync(command, args, { cwd, stdio: ['ignore', 2, 2], env: { ...process.env, ...env } })

/** Builds `dist/` if a source file is newer. */
export function build() {
  const changedAt = (path) => statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0
  const sources = globSync(['src/**', 'tsup.config.ts'], { cwd: ROOT })
  if (Math.max(...sources.map(changedAt)) > changedAt('dist/index.js')) run(ROOT, ['npm', 'run', 'build'])
}

/** Installs the peers, unless this lock file is installed for this version of Node. */
export function installPeers() {
  const stampFile = join(PEERS, 'node_modules/.installed')
  const stamp = process.versions.modules + readFileSync(join(PEERS, 'package-lock.json'), 'utf8')
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return
  console.error("Installing the peers. Compiling LangGraph's SQLite binding can take two minutes.")
  // The binding must match the Node that runs now, whichever one npm is set to build for.
  const prefix = dirname(dirname(process.execPath))
  const headers = existsSync(join(prefix, 'include/node')) ? { npm_config_nodedir: prefix } : {}
  run(PEERS, ['npm', 'ci', '--ignore-scripts'])
  run(PEERS, ['npm', 'rebuild', 'better-sqlite3'], headers)
  writeFileSync(stampFile, stamp)
}

export const peerVersions = () => JSON.parse(readFileSync(join(PEERS, 'package.json'), 'utf8')).dependencies
