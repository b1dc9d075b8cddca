import { fork } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { defineAgent } from 'turnwise'
import { createCluster } from 'turnwise/cluster'
import { onTestFinished } from 'vitest'

/** A node in this process, with no built-in tools and quick retries. It closes with the test. */
export async function startNode(store, agentOptions, options = {}) {
  const agent = defineAgent({ builtins: false, retry: { baseMs: 1 }, ...agentOptions })
  const node = await createCluster({ agent, store, ...options })
  onTestFinished(() => node.close())
  return node
}

/** A worker, and the session "s" on another node that runs nothing. */
export async function startPair(store, agentOptions, options = {}) {
  const [worker, front] = await Promise.all([
    startNode(store, agentOptions, options),
    startNode(store, agentOptions, { concurrency: 0 }),
  ])
  return { worker, front, session: await front.open('s') }
}

/** Gathers a session's events until the test ends. */
export function watch(session, options = {}) {
  const events = []
  const ended = (async () => {
    for await (const event of session.events(options)) events.push(event)
  })()
  const text = () => events.flatMap((event) => (event.type === 'text.delta' ? event.text : [])).join('')
  return { events, ended, text }
}

/** A worker in a process of its own. See worker.js. */
export async function forkWorker(settings) {
  const child = fork(fileURLToPath(new URL('worker.js', import.meta.url)), [JSON.stringify(settings)])
  onTestFinished(() => void child.kill('SIGKILL'))
  await once(child, 'message')
  return child
}
