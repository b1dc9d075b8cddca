import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'

/** Each command's processes inherit this variable, by which those that left its group are found. */
export const COMMAND_MARK = 'TURNWISE_COMMAND'

interface Listed {
  pid: number
  parent: number
  group: number
  environment: string
}

function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action()
  } catch {
    // The process has gone, or is another user's.
    return undefined
  }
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

/** Kills a command's process group, whatever carries its mark, and their descendants. */
export function killTree(leader: number, mark: string): void {
  const listed = listProcesses()
  const own = listed.filter(
    ({ group, environment }) => group === leader || environment.includes(`${COMMAND_MARK}=${mark}`),
  )
  const doomed = new Set(own.map(({ pid }) => pid))
  for (const pid of doomed) for (const child of listed) if (child.parent === pid) doomed.add(child.pid)
  kill(-leader)
  for (const pid of doomed) kill(pid)
}
