import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { attempt } from '../attempt.js'

/** Each command's processes inherit this variable, by which those that left its group are found. */
export const COMMAND_MARK = 'TURNWISE_COMMAND'

interface Listed {
  pid: number
  parent: number
  group: number
  environment: string
}

export const kill = (pid: number): void => void attempt(() => process.kill(pid, 'SIGKILL'))

function listProcesses(): Listed[] {
  if (process.platform !== 'linux') {
    const args = ['-AEww', '-o', 'pid=,ppid=,pgid=,command=']
    const table = attempt(() => execFileSync('/bin/ps', args, { encoding: 'utf8', maxBuffer: 2 ** 26 })) ?? ''
    return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) (.*)/gm)].map(
      ([, pid, parent, group, environment = '']) => ({
        ...{ pid: Number(pid), parent: Number(parent), group: Number(group) },
        environment,
      }),
    )
  }
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      const read = (file: string) => attempt(() => readFileSync(`/proc/${pid}/${file}`, 'latin1')) ?? ''
      const [, parent, group] = read('stat')
        .replace(/^.*\) /s, '')
        .split(' ')
      return { pid: Number(pid), parent: Number(parent), group: Number(group), environment: read('environ') }
    })
}

/** Kills whatever carries a mark that starts with `mark`, the group of `leader`, and their descendants. */
export function killTree(mark: string, leader?: number): void {
  const listed = listProcesses()
  const own = listed.filter(
    ({ group, environment }) => group === leader || environment.includes(`${COMMAND_MARK}=${mark}`),
  )
  const doomed = new Set(own.map(({ pid }) => pid))
  for (const pid of doomed) for (const child of listed) if (child.parent === pid) doomed.add(child.pid)
  if (leader) kill(-leader)
  for (const pid of doomed) kill(pid)
}
