import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished } from 'vitest'

/** Runs a script that takes JSON and prints JSON lines. It is killed when the test ends. */
export function startChild(options, script = new URL('child-agent.js', import.meta.url)) {
  const child = spawn(process.execPath, [fileURLToPath(script), JSON.stringify(options)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const closed = once(child, 'close')
  const lines = []
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(JSON.parse(line)))
  const kill = () => (child.kill('SIGKILL') ? closed : undefined)
  onTestFinished(kill)
  return {
    lines,
    kill,
    printed: (fields) => expect.poll(() => lines).toContainEqual(expect.objectContaining(fields)),
    /** Its last line, once it has ended by itself. */
    async outcome() {
      expect(await closed).toEqual([0, null])
      return lines.at(-1)
    },
  }
}
