// The least that a durable loop can do: node:http, an appended file, and one sync a step.
import { closeSync, existsSync, fdatasyncSync, openSync, readFileSync, writeSync } from 'node:fs'
import { request } from 'node:http'
import { dataUrl, INSTRUCTIONS, TAG_SCHEMA } from './setup.js'

export function start({ url, tools, onText }) {
  const described = tools.map(({ name, description }) => ({
    type: 'function',
    function: { name, description, parameters: TAG_SCHEMA },
  }))
  const system = JSON.stringify({ role: 'system', content: INSTRUCTIONS })
  const head = Buffer.from(
    `{"model":"mock","stream":true,"tools":${JSON.stringify(described)},"messages":[${system}`,
  )

  async function turn(id, text, image) {
    const path = `${id}.log`
    let history = existsSync(path) ? readFileSync(path) : Buffer.alloc(0)
    let size = history.length
    const file = openSync(path, 'a')
    const append = (message) => {
      const bytes = Buffer.from(`,${JSON.stringify(message)}\n`)
      if (size + bytes.length > history.length) history = Buffer.concat([history], 2 * (size + bytes.length))
      size += bytes.copy(history, size)
      writeSync(file, bytes)
    }

    const picture = image && { type: 'image_url', image_url: { url: dataUrl(image) } }
    append({ role: 'user', content: image ? [{ type: 'text', text }, picture] : text })
    let reply
    do {
      reply = await callModel(url, [head, history.subarray(0, size), ']}'], onText)
      append(reply)
      fdatasyncSync(file)
      for (const call of reply.tool_calls ?? []) {
        const content = await tools[0].run(JSON.parse(call.function.arguments))
        append({ role: 'tool', tool_call_id: call.id, content })
      }
    } while (reply.tool_calls)
    closeSync(file)
  }
  return { turn, close() {} }
}

function callModel(url, body, onText) {
  const reply = { role: 'assistant', content: '' }
  const read = (event) => {
    const delta = event === 'data: [DONE]' ? undefined : JSON.parse(event.slice(6)).choices[0]?.delta
    if (delta?.content) {
      reply.content += delta.content
      onText(delta.content)
    }
    for (const { index, ...call } of delta?.tool_calls ?? []) {
      reply.tool_calls ??= []
      if (call.id) reply.tool_calls[index] = call
      else reply.tool_calls[index].function.arguments += call.function.arguments
    }
  }
  return new Promise((resolve, reject) => {
    const outgoing = request(`${url}/chat/completions`, { method: 'POST' }, (response) => {
      let rest = ''
      response.setEncoding('utf8').on('end', () => resolve(reply))
      response.on('data', (text) => {
        const events = (rest + text).split('\n\n')
        rest = events.pop()
        events.forEach(read)
      })
    })
    for (const piece of body) outgoing.write(piece)
    outgoing.on('error', reject).end()
  })
}
