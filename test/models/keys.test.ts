import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { inspect } from 'node:util'
import { createAnthropic } from '@ai-sdk/anthropic'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { start, storedText, tempStore } from './session.js'
import { APIS, httpError, streams, wireServer } from './wire.js'

afterEach(() => vi.unstubAllEnvs())

const echoesRequest =
  (status) =>
  (response, { url, headers }) =>
    httpError(status, { error: { message: `Rejected ${url} ${JSON.stringify(headers)}` } })(response)

async function expectNoSecret(model, secrets) {
  const inspected = []
  const store = tempStore()
  const observer = ({ event, snapshot }) =>
    inspected.push(inspect({ event, context: snapshot?.context }, { depth: 8 }))
  const { session, harness, events } = await start({ model }, { store, inspect: observer })
  await session.setModel(model)
  const result = await session.send('Hi')
  await harness.close()
  expect(result.error.message).toContain('[hidden]')
  expect(inspected).not.toEqual([])
  expect(storedText(store)).toContain('Rejected')
  expect([JSON.stringify([result, events]), inspected, storedText(store)].join()).not.toMatch(secrets)
}

describe.for(APIS)('%s', (api) => {
  test('no credential that a server echoes reaches the store, an event, an error or an inspector', async () => {
    const { spec, requests } = await wireServer([echoesRequest(500), echoesRequest(401)], api)
    const baseURL = `${spec.baseURL}?token=SECRET-in-query`
    await expectNoSecret(
      { ...spec, baseURL, apiKey: 'SECRET-key', headers: { 'X-Token': 'SECRET-header' } },
      /SECRET/,
    )
    expect(requests[0].url).toMatch(/^\/v1\/[a-z/]+\?token=SECRET-in-query$/)
    expect(requests[0].headers['x-token']).toBe('SECRET-header')
  })

  test("a URL's password is sent, and never logged", async () => {
    const { spec, requests } = await wireServer([echoesRequest(401)], api)
    const basic = btoa('me:SECRET@word')
    await expectNoSecret(
      { ...spec, baseURL: spec.baseURL.replace('//', '//me:SECRET%40word@') },
      new RegExp(`SECRET|${basic}`),
    )
    expect(requests[0].headers.authorization).toBe(`Basic ${basic}`)
  })

  test("nothing from a provider's variables goes to a custom server", async () => {
    const other = await wireServer([''])
    for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID', 'AUTH_TOKEN']) {
      vi.stubEnv(`OPENAI_${name}`, 'SECRET')
      vi.stubEnv(`ANTHROPIC_${name}`, 'SECRET')
    }
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Private: SECRET')
    vi.stubEnv('OPENAI_BASE_URL', other.baseURL)
    vi.stubEnv('ANTHROPIC_BASE_URL', other.baseURL)
    const { spec, requests } = await wireServer([streams[api]({ text: 'Hi.' })], api)
    expect((await (await start({ model: { ...spec, id: 'openai/gpt-5' } })).session.send('Hi')).text).toBe(
      'Hi.',
    )
    expect(JSON.stringify(requests)).not.toContain('SECRET')
    expect(other.requests).toEqual([])
  })

  test.for([['the built-in client'], ['a custom fetch', fetch]])(
    'no key follows a redirect with %s',
    async ([, fetch]) => {
      const other = await wireServer([''])
      const { spec } = await wireServer([httpError(307, '', { location: other.baseURL })], api)
      const { error } = await (await start({ model: { ...spec, fetch, apiKey: 'SECRET' } })).session.send(
        'Hi',
      )
      expect(error.message).toContain('Redirects are not followed')
      expect(other.requests).toEqual([])
    },
  )
})

test("an AI SDK model's key is hidden too", async () => {
  const { baseURL } = await wireServer([echoesRequest(401)])
  await expectNoSecret(createAnthropic({ baseURL, apiKey: 'SECRET-key' })('claude-opus-4-8'), /SECRET/)
})

test("a server's words cannot drive a terminal or flood a log", async () => {
  const { spec } = await wireServer([httpError(400, `\u001b[2JBad\r\n${'x'.repeat(1e6)}`)])
  const { error } = await (await start({ model: spec })).session.send('Hi')
  expect(error.message).toMatch(/^[^\p{Cc}]{1,800}$/u)
})

test('the proxy in HTTP_PROXY carries calls, except those to loopback', async () => {
  const { spec, server } = await wireServer([streams.chat({ text: 'Hi.' })])
  const asked = []
  const proxy = createServer().on('connect', (request, socket) => {
    asked.push(request.url)
    const upstream = connect(server.address().port, '127.0.0.1').on('error', () => socket.destroy())
    socket.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n')
    socket.pipe(upstream).pipe(socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close())
  for (const name of ['http_proxy', 'HTTP_PROXY'])
    vi.stubEnv(name, `http://127.0.0.1:${proxy.address().port}`)
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '')

  for (const baseURL of [spec.baseURL, 'http://model.invalid/v1']) {
    expect((await (await start({ model: { ...spec, baseURL } })).session.send('Hi')).text).toBe('Hi.')
  }
  expect(asked).toEqual(['model.invalid:80'])
})
