import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { start } from '../support/agent.js'

test('a kept connection that the server has dropped, as llama.cpp does, costs no attempt', async () => {
  const used = new WeakSet()
  let dropped = 0
  const server = createServer((request, response) => {
    if (used.has(request.socket)) {
      dropped++
      return request.socket.destroy()
    }
    used.add(request.socket)
    const chunk = { choices: [{ delta: { content: 'Hi' }, finish_reason: 'stop' }] }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const model = { id: 'm', baseURL: `http://127.0.0.1:${server.address().port}`, contextWindow: 9000 }
  const { session } = await start({ model, retry: { attempts: 1 } })

  const results = [await session.send('One'), await session.send('Two'), await session.send('Three')]

  expect(results.map(({ text }) => text)).toEqual(['Hi', 'Hi', 'Hi'])
  expect(dropped).toBeGreaterThan(0)
})
