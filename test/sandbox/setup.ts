import { execFileSync, spawnSync } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'

export const hasBubblewrap = spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true']).status === 0

if (!hasBubblewrap && process.platform === 'linux') {
  if (process.env.REQUIRE_PROGRAMS) throw new Error('bubblewrap does not run here, and CI needs it.')
  console.warn('bubblewrap does not run here, so its tests are skipped.')
}

/** The back ends with walls that run here. */
export const walled = [
  ...(hasBubblewrap ? ['bubblewrap'] : []),
  ...(process.platform === 'darwin' ? ['seatbelt'] : []),
  'virtual',
]

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content)
  }
}

/** A folder that holds `files` until the test ends. */
export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'turnwise-test-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  writeFiles(folder, files)
  return folder
}

export const git = (folder, ...args) =>
  execFileSync('git', args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' })

/** A repository with `files` in its one commit. */
export function repository(files) {
  const folder = scratch(files)
  git(folder, 'init', '-q')
  git(folder, 'add', '-A')
  git(
    folder,
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '-qm',
    'Start',
    '--allow-empty',
  )
  return folder
}

/** A command by which a test can tell its own processes from all others. */
export const uniqueSleep = () => `sleep 600.${randomInt(1e9)}`

/** The ids of the live processes whose command line starts with `command`. */
export function processesWith(command, parent?) {
  const { stdout, pid: own } = spawnSync('ps', ['-Aww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' })
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +(.*)/gm)]
    .filter(
      ([, pid, ppid, args]) =>
        Number(pid) !== own &&
        !args.endsWith('<defunct>') &&
        args.startsWith(command) &&
        Number(ppid) === (parent ?? Number(ppid)),
    )
    .map(([, pid]) => Number(pid))
}
