// A lean client, as it shares the machine with the server that it measures.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { request } from 'node:http'
import { createParser } from 'eventsource-parser'
import { tag } from '../mock/tags.js'
import { timeOf } from '../runner/clock.js'
import { finish, job } from '../runner/job.js'
import { AGENT_FLAG, turnwise } from '../subjects/command.js'

const token = randomUUID()
const { child, exited } = turnwise(['serve', ...AGENT_FLAG, '--port', '0'], job, { TURNWISE_TOKEN: token })
const [url] = /http:\S+/.exec(await once(child.stdout, 'data'))
let characters = 0

async function call(method, path, body) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
  const [response] = await once(
    request(new URL(path, url), { method, headers }).end(JSON.stringify(body)),
    'response',
  )
  assert(response.statusCode < 300, `${method} ${path} gave ${response.statusCode}.`)
  return response
}

async function turn(id, steps) {
  const stream = await call('GET', `/sessions/${id}/events`)
  const { promise: ended, resolve } = Promise.withResolvers()
  const parser = createParser({
    onEvent({ data }) {
      const event = JSON.parse(data)
      if (event.type === 'text.delta') characters += event.text.length
      if (event.type === 'turn.ended') resolve(event.status)
    },
  })
  stream.setEncoding('utf8').on('data', (text) => parser.feed(text))
  const accepted = await call('POST', `/sessions/${id}/messages`, { content: tag(id, steps) })
  accepted.resume()
  assert.equal(await ended, 'completed')
  stream.destroy()
}

await turn('warm', 1)
characters = 0
const wallMs = await timeOf(async () => {
  await Promise.all(job.sessions.map((id) => turn(id, job.steps)))
  child.kill()
  await exited
})
finish({ wallMs, characters })
