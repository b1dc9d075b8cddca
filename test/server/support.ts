import { createHarness, defineAgent } from 'turnwise'
import { createClient } from 'turnwise/client'
import { serve } from 'turnwise/server'
import { onTestFinished } from 'vitest'

export const TOKEN = 'a-token-for-these-tests'

/** A listening server with a token unless `options` gives hooks, and a client of it. Both close with the test. */
export async function startServer(agentOptions, { store = ':memory:', ...options } = {}) {
  const agent = defineAgent({ builtins: false, retry: { baseMs: 1 }, ...agentOptions })
  const harness = await createHarness({ agent, store })
  const token = options.identify || options.authorize ? undefined : TOKEN
  const server = await serve({ harness, token, ...options })
  onTestFinished(() => server.close({ graceMs: 0 }))
  const { url } = server
  return { harness, server, url, client: connect({ url, token }), request: requester(url, token) }
}

export function connect(options) {
  const client = createClient(options)
  const session = (id) => {
    const remote = client.session(id)
    onTestFinished(() => remote.close())
    return remote
  }
  return { ...client, session }
}

/** Makes a plain request. An object is sent as JSON, and anything else as it is. */
export const requester =
  (url, token) =>
  (method, path, body, headers = {}) =>
    fetch(url + path, {
      method,
      body: body?.constructor === Object ? JSON.stringify(body) : body,
      duplex: 'half',
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
    })

export const viewOf = (session) => session.view.getSnapshot().context

export function collect(session) {
  const events = []
  session.events$.subscribe({ next: (event) => events.push(event), error: () => {} })
  return events
}

export const textOf = (events) =>
  events.map((event) => (event.type === 'text.delta' ? event.text : '')).join('')

/** Answers each message with its own text. */
export const echo = ({ messages }) => `You said: ${messages.at(-1).content}`
