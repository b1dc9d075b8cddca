import { once } from 'node:events'
import { createServer } from 'node:http'
import { calls, scriptedModel } from 'turnwise/testing'
import { onTestFinished } from 'vitest'
import { start } from '../support/agent.ts'

/** A server on loopback that keeps the requests it got. It closes with the test. */
export async function site(handle) {
  const requests = []
  const server = createServer((request, response) => {
    requests.push(request)
    handle(response, request)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  const { port } = server.address()
  return { requests, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` }
}

export const serves = (type, body, headers = {}) =>
  site((response) => response.writeHead(200, { 'content-type': type, ...headers }).end(body))

/** Gives a function that has the model call a tool, and resolves to the result that the model got. */
export async function toolCaller(name, options) {
  const steps = []
  const model = scriptedModel(() => steps.shift() ?? 'done', { contextWindow: 10_000_000 })
  const { session } = await start({ model, builtins: true, ...options })
  return async (input) => {
    steps.push(calls(name, input))
    await session.send('go')
    return model.requests.at(-1).messages.findLast(({ role }) => role === 'tool').content
  }
}
