import { execFileSync } from 'node:child_process'
import { constants, mkdtempSync, openSync, rmSync } from 'node:fs'
import { Socket } from 'node:net'
import { join } from 'node:path'

const BATCH = 64
const spare: { read: number; write: number }[] = []

function makeBatch(temp: string, env: Record<string, string>): void {
  const folder = mkdtempSync(join(temp, 'pipes-'))
  try {
    const paths = Array.from({ length: BATCH }, (_, number) => join(folder, String(number)))
    execFileSync('mkfifo', paths, { env: { PATH: `/usr/bin:/bin:${env.PATH}` }, stdio: 'ignore' })
    for (const path of paths) {
      const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
      spare.push({ read, write: openSync(path, constants.O_WRONLY) })
    }
  } finally {
    rmSync(folder, { recursive: true })
  }
}

/** A true pipe. Node gives a child sockets instead, on which `echo >/dev/stderr` fails. */
export function takePipe(temp: string, env: Record<string, string>): { reader: Socket; write: number } {
  if (spare.length === 0) makeBatch(temp, env)
  const { read, write } = spare.pop() as (typeof spare)[number]
  return { reader: new Socket({ fd: read, writable: false }), write }
}
