import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { builtins, defineAgent } from 'turnwise'
import { calls, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { guardedLookup } from '../../src/tools/web/address-guard.ts'
import { start } from '../support/agent.ts'
import { serves, site, toolCaller } from './site.ts'

const fetcher = (allowed, web = {}) => toolCaller('web_fetch', { web: { allow: [allowed.host], ...web } })
const fetchFrom = async (server, input = {}, web = {}) =>
  (await fetcher(server, web))({ url: server.url, ...input })

const PARAGRAPH = '<p>Tides follow the moon, and twice a day the water rises along the whole coast.</p>'
const ARTICLE = `<!doctype html><html><head><title>Tides</title><script>secret()</script></head><body>
<nav><a href="/">Site menu</a></nav><article>${PARAGRAPH.repeat(5)}<h2>Tables</h2>
<p>See <a href="/tables">the tables</a> &amp; more.</p><pre><code>if (a) {\n  b()\n}</code></pre></article>
<footer>Cookie policy</footer></body></html>`

test('HTML comes as Markdown of the main content, or as its source', async () => {
  const server = await serves('text/html', ARTICLE)
  const text = await fetchFrom(server)
  expect(text).toMatch(/^# Tides\n/)
  expect(text).toContain(`## Tables\n\nSee [the tables](${server.url}/tables) & more.`)
  expect(text).toContain('if (a) {\n  b()\n}')
  expect(text).not.toMatch(/Site menu|Cookie policy|secret|left out/)
  expect(await fetchFrom(server, { format: 'source' })).toBe(ARTICLE)
  expect(server.requests).toHaveLength(2)
})

test('the model is told when most of a page is left out, and can get it all', async () => {
  const server = await serves('text/html', ARTICLE.replace('Site menu', 'Site menu '.repeat(500)))
  expect(await fetchFrom(server)).toMatch(/left out\. format: 'text' gives all\.\]$/)
  expect(await fetchFrom(server, { format: 'text' })).toMatch(
    /^Tides\nSite menu.*the tables & more.*Cookie policy$/s,
  )
})

test("a manual's sections and lines of code stay, and a part that does not is named", async () => {
  const titles = ['Request headers', 'Cookies', 'Metadata']
  const sections = [...titles, 'Comments'].map(
    (title) =>
      `<section id="${title.toLowerCase().replace(' ', '-')}"><h2>${title}</h2><p>All about ${title}.</p></section>`,
  )
  const code = '<pre><div>rm -r build</div><div>ls</div></pre>'
  const main = `<main>${PARAGRAPH.repeat(20)}${sections.join('')}<aside>Deprecated in 2.0</aside>${code}${PARAGRAPH}</main>`
  const text = await fetchFrom(await serves('text/html', `<html><body>${main}</body></html>`))
  for (const title of titles) expect(text).toContain(`## ${title}\n\nAll about ${title}.`)
  expect(text).toContain('rm -r build\nls')
  expect(text).toMatch(/\[The parts "Comments", "Deprecated in 2.0" are left out/)
})

test('an empty body that is marked as compressed is empty', async () => {
  const server = await site((response) => response.writeHead(204, { 'content-encoding': 'gzip' }).end())
  expect(await fetchFrom(server)).toBe('(no output)')
})

test('a page that leaves out <html> and <body> keeps its text', async () => {
  const text = await fetchFrom(
    await serves('text/html', '<!doctype html><title>T</title><h2>One</h2><p>two <b>three</b>'),
  )
  expect(text).toContain('## One\n\ntwo **three**')
})

test.for([
  ['application/json', '{"a": "<b>é</b>"}'],
  ['text/plain', '<meta charset="shift_jis"> é\n\n  x'],
])('%s comes as it is', async ([type, body]) => {
  expect(await fetchFrom(await serves(type, body))).toBe(body)
})

const NIHONGO = Buffer.from('93fa967b8cea', 'hex')
const around = (head, bytes) => Buffer.concat([Buffer.from(head), bytes])

test.for([
  ['the header', 'text/html; charset=Shift_JIS', around('<p>', NIHONGO), '日本語'],
  ['<meta>', 'text/html', around('<meta charset="shift_jis"><p>', NIHONGO), '日本語'],
  [
    'the XML declaration',
    'text/xml',
    around('<?xml version="1.0" encoding="Shift_JIS"?>', NIHONGO),
    '日本語',
  ],
  ['a BOM', 'text/plain', Buffer.from('\ufeff日本語', 'utf16le'), '日本語'],
  ['the label of Latin-1', 'text/plain; charset="iso-8859-1"', Buffer.from([0x93, 0x80, 0xe9, 0x94]), '“€é”'],
])("a page's charset is taken from %s", async ([, type, body, expected]) => {
  expect(await fetchFrom(await serves(type, body))).toContain(expected)
})

test.for([
  ['gzip', gzipSync],
  ['br', brotliCompressSync],
])('a %s body is decompressed, and only up to the limit', async ([encoding, compress]) => {
  const server = await serves('text/plain', compress('a'.repeat(1_000_000)), { 'content-encoding': encoding })
  expect(await fetchFrom(server, {}, { maxBytes: 5 })).toBe(
    '[The page is too large. Only its first 5 bytes were read.]\naaaaa',
  )
})

test('a long page comes in parts that join up, from one request', async () => {
  const body = `${'😀é '.repeat(12_000)}${'line\n'.repeat(3000)}end`
  const server = await serves('text/plain', body)
  const fetch = await fetcher(server)
  let joined = ''
  for (let offset = 0; offset !== undefined; ) {
    const [, part, next] = /^(.*?)(?:\n\[Characters .* offset: (\d+)\.\])?$/s.exec(
      await fetch({ url: server.url, offset }),
    )
    joined += part
    offset = next && Number(next)
  }
  expect(joined).toBe(body)
  expect(server.requests).toHaveLength(1)
  expect(await fetch({ url: server.url, offset: 1e9 })).toContain('Use a lower offset')
})

test('a private address is refused by default, however it is spelled', async () => {
  const { port, requests } = await serves('text/plain', 'private')
  const fetch = await toolCaller('web_fetch')
  for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])
    expect(await fetch({ url: `http://${host}:${port}/` })).toMatch(/private address.*web\.allow/)
  expect(requests).toEqual([])
})

test('the check of literal addresses, which connects to nothing', () => {
  const check = (host) => () => guardedLookup(new URL(`http://${host}/`), [])
  const v4 = ['10.0.0.1', '172.16.0.1', '192.168.1.1', '169.254.0.1', '100.64.0.1', '0.0.0.0', '224.0.0.1']
  for (const host of [...v4, '[::1]', '[::]', '[fd00::1]', '[fe80::1]', '[64:ff9b::a00:1]', '[2002:a00:1::]'])
    expect(check(host), host).toThrow('private address')
  for (const host of ['93.184.216.34', '[2606:2800:220:1::1]']) expect(check(host)).not.toThrow()
})

test('each redirect is checked before connecting', async () => {
  const second = await serves('text/plain', 'second')
  const first = await site((response, { url }) =>
    response.writeHead(302, { location: new URL(url, 'http://x').searchParams.get('to') ?? '/' }).end(),
  )
  const fetch = await fetcher(first)
  const via = (to) => fetch({ url: `${first.url}/?${new URLSearchParams({ to })}` })
  expect(await via(second.url)).toContain('private address')
  expect(await via(`http://localhost:${second.port}`)).toContain('private address')
  expect(await via('file:///absent.txt')).toContain('Only http and https')
  expect(await via('/')).toContain('redirects more than 10 times')
  expect(second.requests).toEqual([])

  const both = await toolCaller('web_fetch', { web: { allow: ['127.0.0.1'] } })
  expect(await both({ url: `${first.url}/?to=${second.url}` })).toBe(`[Redirected to ${second.url}/]\nsecond`)
})

test('a wrapped web_fetch keeps web.allow', async () => {
  const server = await serves('text/plain', 'ok')
  const tools = { browse: { ...builtins.web_fetch, description: 'Browse' } }
  const browse = await toolCaller('browse', { tools, web: { allow: [server.host] } })
  expect(await browse({ url: server.url })).toBe('ok')
})

test('a body that drips ends at the time limit', async () => {
  const server = await site((response) => {
    const timer = setInterval(() => response.write('a'), 20)
    response.on('close', () => clearInterval(timer))
  })
  expect(await fetchFrom(server, {}, { timeoutMs: 500 })).toContain('took more than 0.5 s')
  await expect.poll(() => server.requests.every(({ socket }) => socket.destroyed)).toBe(true)
})

test('cancel ends a fetch', async () => {
  const server = await site(() => {})
  const model = scriptedModel([calls('web_fetch', { url: server.url })])
  const { session } = await start({ model, builtins: true, web: { allow: [server.host] } })
  const result = session.send('go')
  await expect.poll(() => server.requests.length).toBe(1)
  await session.cancel()
  expect((await result).status).toBe('cancelled')
  await expect.poll(() => server.requests[0].socket.destroyed).toBe(true)
})

test.for(['<p>word</p>', '<div>', 'word ', '<a ', '<!--'])(
  'an endless page of "%s" leaves the app under 300 MB',
  async (piece) => {
    const server = await site((response) => {
      const more = () => response.write(piece.repeat(50_000))
      response.writeHead(200, { 'content-type': 'text/html' }).on('drain', more)
      more()
    })
    const script = `
    import { createHarness, defineAgent } from 'turnwise'
    import { calls, scriptedModel } from 'turnwise/testing'
    const model = scriptedModel([calls('web_fetch', { url: '${server.url}' }), 'done'])
    const harness = await createHarness({ agent: defineAgent({ model, web: { allow: ['${server.host}'] } }), store: ':memory:' })
    await (await harness.open('s')).send('go')
    await harness.close()
    console.log(JSON.stringify([process.resourceUsage().maxRSS, model.requests[1].messages.at(-1).content]))`
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script])
    const [kilobytes, text] = JSON.parse(stdout)
    expect(text).toContain('Only its first 5000000 bytes were read')
    expect(kilobytes).toBeLessThan(300_000)
  },
)

test('a page that defeats the parser still gives its text', async () => {
  const server = await serves('text/html', `<body>${'<div><b>'.repeat(15_000)}deep &lt;text&gt;`)
  expect(await fetchFrom(server)).toMatch(/deep \\?<text/)
})

test('an image is shown to the model', async () => {
  const png = Buffer.from('89504e470d0a1a0a0000', 'hex')
  const server = await serves('image/png', png)
  const model = scriptedModel([calls('web_fetch', { url: server.url }), 'done'])
  const { session } = await start({ model, builtins: true, web: { allow: [server.host] } })
  await session.send('go')
  expect(JSON.stringify(model.requests[1])).toContain(`data:image/png;base64,${png.toString('base64')}`)
})

test('each failure names its cause', async () => {
  expect(await fetchFrom(await site((response) => response.writeHead(404).end('<p>No such tide')))).toMatch(
    /status 404\. No such tide/,
  )
  expect(await fetchFrom(await serves('application/pdf', '%PDF-1.7'))).toContain(
    'application/pdf, which cannot be shown',
  )
  expect(await fetchFrom(await site((response) => response.destroy()))).toContain('socket hang up')
  expect(await fetchFrom(await serves('text/plain', ''), { url: 'tides' })).toContain('not a URL')
  expect(() => defineAgent({ model: scriptedModel([]), web: { allow: ['http://localhost:3000'] } })).toThrow(
    'web.allow.0: expected host:port',
  )
})
