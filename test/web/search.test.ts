import { text } from 'node:stream/consumers'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { searchRequest } from '../../src/tools/web/search-providers.ts'
import { serves, site, toolCaller } from './site.ts'

beforeEach(() => {
  for (const name of [
    'BRAVE_API_KEY',
    'BRAVE_SEARCH_API_KEY',
    'TAVILY_API_KEY',
    'SEARXNG_URL',
    'SEARXNG_BASE_URL',
  ])
    vi.stubEnv(name, '')
})
afterEach(() => vi.unstubAllEnvs())

const query = 'tides & c++ #1'
const searchBy = async (search, web = {}) =>
  (await toolCaller('web_search', { web: { search, ...web } }))({ query })
const SHOWN = '1. Tides\nhttps://example.com/t\nHigh & low'
const LISTED = JSON.stringify({
  results: [{ title: 'Tides', url: 'https://example.com/t', content: 'High &\nlow' }],
})

test('Brave gets its key in a header, and its HTML becomes text', async () => {
  const hit = { title: 'Tides', url: 'https://example.com/t', description: '<strong>High</strong> &amp; low' }
  const { url, requests } = await serves('application/json', JSON.stringify({ web: { results: [hit] } }))
  expect(await searchBy({ provider: 'brave', apiKey: 'brave-key', url })).toBe(SHOWN)
  expect(requests[0].headers['x-subscription-token']).toBe('brave-key')
  expect(new URL(requests[0].url, url).searchParams.get('q')).toBe(query)
})

test('Tavily gets a POST', async () => {
  const bodies = []
  const { url, requests } = await site(async (response, request) => {
    bodies.push(JSON.parse(await text(request)))
    response.end(LISTED)
  })
  expect(await searchBy({ provider: 'tavily', apiKey: 'tavily-key', url })).toBe(SHOWN)
  expect(requests[0].headers.authorization).toBe('Bearer tavily-key')
  expect(bodies).toEqual([{ query, max_results: 10 }])
})

test('SearXNG is chosen by its variable, and may be private and need a login', async () => {
  const { host, requests } = await serves('application/json', LISTED)
  vi.stubEnv('SEARXNG_URL', `http://me:pass@${host}/searx/`)
  expect(await searchBy(undefined)).toBe(SHOWN)
  expect(requests[0].url).toBe('/searx/search?q=tides+%26+c%2B%2B+%231&format=json')
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa('me:pass')}`)
})

test("a key in the environment chooses its provider's own address, and goes to no other", () => {
  vi.stubEnv('TAVILY_API_KEY', 'tavily-key')
  expect(searchRequest('q', undefined).url).toBe('https://api.tavily.com/search')
  vi.stubEnv('BRAVE_API_KEY', 'brave-key')
  expect(searchRequest('q', undefined).url).toBe(
    'https://api.search.brave.com/res/v1/web/search?q=q&count=10',
  )
  expect(searchRequest('q', 'tavily').headers.authorization).toBe('Bearer tavily-key')
  expect(() => searchRequest('q', { provider: 'brave', url: 'http://localhost' })).toThrow(
    'web.search.apiKey',
  )
})

test('a function can search', async () => {
  expect(await searchBy((asked) => [{ title: asked, url: 'https://example.com' }])).toBe(
    `1. ${query}\nhttps://example.com`,
  )
  expect(await searchBy(() => [])).toContain('No results')
  expect(await searchBy(() => [{ link: 'x' }])).toContain('{ title, url, snippet }')
  expect(await searchBy(() => new Promise(() => {}), { timeoutMs: 50 })).toContain('took more than')
})

test('with no provider, the error names them all', async () => {
  expect(await searchBy(undefined)).toMatch(/BRAVE_API_KEY.*TAVILY_API_KEY.*SEARXNG_URL/)
})

test('a key leaks through neither an error nor a redirect', async () => {
  const echo = await site((response) => response.writeHead(401).end('bad key brave-key-123'))
  const brave = (url) => searchBy({ provider: 'brave', apiKey: 'brave-key-123', url })
  expect(await brave(echo.url)).toBe(
    'Search by brave failed: status 401. bad key [hidden] Check the API key.',
  )
  const moved = await site((response) => response.writeHead(307, { location: echo.url }).end())
  expect(await brave(moved.url)).toContain('redirect')
  expect(echo.requests).toHaveLength(1)
})
