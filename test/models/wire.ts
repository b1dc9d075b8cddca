import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

export const event = (body) => `data: ${JSON.stringify(body)}\n\n`
export const delta = (fields, finish = null) =>
  event({ choices: [{ index: 0, delta: fields, finish_reason: finish }] })
export const callDelta = (fields, name, json) =>
  delta({ tool_calls: [{ ...fields, function: { name, arguments: json } }] })
export const DONE = 'data: [DONE]\n\n'
export const end = (finish = 'stop') => delta({}, finish) + DONE

const typed = (type, fields = {}) => `event: ${type}\n${event({ type, ...fields })}`

/** A whole reply in each protocol's own events. `reasoning` comes with the signature `SIGNED`. */
export const streams = {
  chat: ({ text = '', reasoning = '', calls = [], cutOff = false }) =>
    delta({ role: 'assistant', reasoning_content: reasoning }) +
    [...text].map((content) => delta({ content })).join('') +
    calls
      .map(([name, json], index) =>
        callDelta(
          { index, id: `call_${index}`, extra_content: reasoning ? { signature: 'SIGNED' } : undefined },
          name,
          json,
        ),
      )
      .join('') +
    delta({}, cutOff ? 'length' : 'stop') +
    event({
      choices: [],
      usage: { prompt_tokens: 100, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 60 } },
    }) +
    DONE,

  responses({ text = '', reasoning = '', calls = [], cutOff = false }) {
    const summary = [{ type: 'summary_text', text: reasoning }]
    const output = [
      ...(reasoning ? [{ type: 'reasoning', id: 'rs_1', summary, encrypted_content: 'SIGNED' }] : []),
      ...(text ? [{ type: 'message', id: 'msg_1', content: [{ type: 'output_text', text }] }] : []),
      ...calls.map(([name, json], index) => ({
        type: 'function_call',
        call_id: `call_${index}`,
        name,
        arguments: json,
      })),
    ]
    const usage = { input_tokens: 100, output_tokens: 20, input_tokens_details: { cached_tokens: 60 } }
    return (
      (reasoning && typed('response.reasoning_summary_text.delta', { delta: reasoning })) +
      [...text].map((piece) => typed('response.output_text.delta', { delta: piece })).join('') +
      output.map((item) => typed('response.output_item.done', { item })).join('') +
      typed(cutOff ? 'response.incomplete' : 'response.completed', { response: { output, usage } })
    )
  },

  anthropic({ text = '', reasoning = '', calls = [], cutOff = false }) {
    const thinking = [
      { type: 'thinking', thinking: '' },
      { type: 'thinking_delta', thinking: reasoning },
      { type: 'signature_delta', signature: 'SIGNED' },
    ]
    const blocks = [
      ...(reasoning ? [thinking] : []),
      ...(text
        ? [[{ type: 'text', text: '' }, ...[...text].map((piece) => ({ type: 'text_delta', text: piece }))]]
        : []),
      ...calls.map(([name, json], index) => [
        { type: 'tool_use', id: `toolu_${index}`, name, input: {} },
        { type: 'input_json_delta', partial_json: json },
      ]),
    ]
    return [
      typed('message_start', {
        message: { id: 'msg_1', usage: { input_tokens: 40, cache_read_input_tokens: 60 } },
      }),
      ...blocks.flatMap(([start, ...pieces], index) => [
        typed('content_block_start', { index, content_block: start }),
        ...pieces.map((piece) => typed('content_block_delta', { index, delta: piece })),
        typed('content_block_stop', { index }),
      ]),
      typed('message_delta', {
        delta: { stop_reason: cutOff ? 'max_tokens' : 'end_turn' },
        usage: { output_tokens: 20 },
      }),
      typed('message_stop'),
    ].join('')
  },
}

export const APIS = ['chat', 'responses', 'anthropic']

export const httpError =
  (status, body, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body))

export const openStream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' })

/** A server that gives these answers in order, then repeats the last. Each is a stream's text, or a handler. */
export async function wireServer(answers, api = 'chat') {
  const requests = []
  const server = createServer(async (request, response) => {
    const raw = await text(request)
    const seen = { url: request.url, headers: request.headers, raw, body: JSON.parse(raw), at: Date.now() }
    const answer = answers[Math.min(requests.push(seen), answers.length) - 1]
    if (typeof answer === 'function') answer(response, seen)
    else openStream(response).end(answer)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    server.closeAllConnections()
  })
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`
  return { server, requests, baseURL, spec: { id: 'claude-opus-4.8', api, baseURL, contextWindow: 100_000 } }
}

/** A `fetch` that connects to nothing, for checking what a hosted provider would get. */
export function recordingFetch(answers) {
  const requests = []
  async function fetch(url, { headers, body }) {
    const count = requests.push({ url, headers, raw: body, body: JSON.parse(body) })
    return new Response(answers[Math.min(count, answers.length) - 1], {
      headers: { 'content-type': 'text/event-stream' },
    })
  }
  return { requests, fetch }
}
