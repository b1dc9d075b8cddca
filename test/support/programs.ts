import { spawnSync } from 'node:child_process'

/** Whether a program is on PATH. Its tests are skipped without it, except under .ci/run, where that is a fault. */
export function hasProgram(name) {
  if (spawnSync('sh', ['-c', 'command -v "$0"', name]).status === 0) return true
  if (process.env.REQUIRE_PROGRAMS) throw new Error(`${name} is not on PATH, and CI needs it.`)
  process.stderr.write(`${name} is not on PATH, so its tests are skipped.\n`)
  return false
}
