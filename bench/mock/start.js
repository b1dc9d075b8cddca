import { fork } from 'node:child_process'
import { once } from 'node:events'
import { STEP } from './shape.js'

/** Starts the mock model in a process of its own. */
export async function startMock() {
  const child = fork(new URL('server.js', import.meta.url), { execArgv: [] })
  const answer = async () => (await once(child, 'message'))[0]
  const reset = (shape) => {
    child.send(shape)
    return answer()
  }
  const url = await answer()
  return {
    url,
    /** Runs `work({ url, shape })` against replies of one shape. Adds what the mock saw to its result, as `seen`. */
    async serve(changes, work) {
      const shape = { ...STEP, ...changes }
      await reset(shape)
      const result = await work({ url, shape })
      return { ...result, shape, seen: await reset(shape) }
    },
    close: () => child.kill(),
  }
}
