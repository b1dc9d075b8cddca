import { inspect } from 'node:util'
import { createAnthropic } from '@ai-sdk/anthropic'
import { afterEach, describe, expect, test, vi } from 'vitest'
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

test('https to a server that speaks plain HTTP is named as the cause', async () => {
  const { spec } = await wireServer([''])
  const { session, ofType } = await start({
    model: { ...spec, baseURL: spec.baseURL.replace('http', 'https') },
  })
  expect((await session.send('Hi')).error.message).toContain('start baseURL with http://')
  expect(ofType('model.started')).toHaveLength(1)
})

test("a server's words cannot drive a terminal or flood a log", async () => {
  const { spec } = await wireServer([httpError(400, `\u001b[2JBad\r\n${'x'.repeat(1e6)}`)])
  const { error } = await (await start({ model: spec })).session.send('Hi')
  expect(error.message).toMatch(/^[^\p{Cc}]{1,800}$/u)
})

test('the proxy that the environment names carries calls, except those to loopback', async () => {
  const direct = await wireServer([streams.chat({ text: 'Direct.' })])
  const proxy = await wireServer([streams.chat({ text: 'By proxy.' })])
  const tunnels = []
  proxy.server.on('connect', ({ url, headers }, socket) => {
    tunnels.push({ url, headers })
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n')
  })
  vi.stubEnv('http_proxy', new URL(proxy.baseURL).host)
  vi.stubEnv('https_proxy', new URL(proxy.baseURL).origin)
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '')
  const send = async (baseURL) =>
    (await start({ model: { ...direct.spec, baseURL, apiKey: 'SECRET' } })).session.send('Hi')

  expect((await send(direct.baseURL)).text).toBe('Direct.')
  expect((await send('http://model.invalid/v1')).text).toBe('By proxy.')
  expect(proxy.requests).toMatchObject([{ url: 'http://model.invalid/v1/chat/completions' }])
  expect((await send('https://model.invalid/v1')).error.message).toMatch(/proxy.*403/i)
  expect(tunnels[0].url).toBe('model.invalid:443')
  expect(JSON.stringify(tunnels)).not.toContain('SECRET')
})
