// The mock model's process. Its parent sets the shape of replies, and asks what it has seen.
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { now } from '../runner/clock.js'
import { protocols } from './protocols.js'
import { STEP } from './shape.js'
import { countTags, lastTag, tag } from './tags.js'

const BYTES_PER_TOKEN = 4
const SUMMARY_REQUEST = 'Write a summary of the conversation'

let shape
let seen
let replies = 0

async function answer(body, response) {
  const isSummary = shape.compacts && body.includes(SUMMARY_REQUEST)
  const id = `r${++replies}`
  const next = isSummary ? undefined : note(body)
  if (isSummary) seen.summaries++
  const waitMs = isSummary ? shape.summaryMs : shape.replyMs
  if (waitMs) await sleep(waitMs)

  const { api, word } = shape
  const deltas = next?.session === 'warm' ? STEP.deltas : shape.deltas
  const calls = Array.from({ length: next?.stepsLeft > 0 ? shape.calls : 0 }, (_, call) => ({
    id: `call_${id}_${call}`,
    name: 'work',
    input: JSON.stringify({ tag: tag(next.session, next.stepsLeft - 1, call) }),
  }))
  const usage = { input_tokens: Math.ceil(body.length / BYTES_PER_TOKEN), output_tokens: deltas }
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  for (const event of protocols[api]({ id, word, deltas, calls, usage })) response.write(event)
  response.end()
}

/** Keeps what the checks need, and gives the request's last tag. */
function note(body) {
  const { session: name, stepsLeft } = lastTag(body)
  seen.sessions[name] ??= { arrivals: [], bytes: 0, leastGrowth: Number.MAX_SAFE_INTEGER }
  const session = seen.sessions[name]
  if (session.bytes > 0) session.leastGrowth = Math.min(session.leastGrowth, body.length - session.bytes)
  session.bytes = body.length
  session.arrivals.push(now())
  if (stepsLeft === 0) session.tags = countTags(body)
  return { session: name, stepsLeft }
}

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  const chunks = []
  request.on('data', (chunk) => chunks.push(chunk))
  request.on('end', () => answer(Buffer.concat(chunks), response))
})

process.on('message', (nextShape) => {
  process.send(seen ?? {})
  shape = nextShape
  seen = { sessions: {}, summaries: 0 }
})
process.on('disconnect', () => process.exit())
server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }, () =>
  process.send(`http://127.0.0.1:${server.address().port}/v1`),
)
