// A small MCP server over stdio that misbehaves on request. It logs its start and its cancellations to $LOG.
import { spawn } from 'node:child_process'
import { appendFileSync, existsSync } from 'node:fs'
import { createInterface } from 'node:readline'

const log = (entry) => appendFileSync(process.env.LOG, `${JSON.stringify(entry)}\n`)
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const says = (text) => ({ content: [{ type: 'text', text }] })

log({ pid: process.pid })
if (existsSync(`${process.env.LOG}.broken`)) {
  console.error(`cannot log in with ${process.env.TOKEN}`)
  process.exit(7)
}
if (process.argv.includes('stubborn')) {
  process.on('SIGTERM', () => {})
  setInterval(() => {}, 1000)
  log({ pid: spawn('sleep', ['600']).pid })
}
console.log('A line that is no JSON')
console.log('{"level":"info"}')

const tools = {
  pid: () => says(`${process.pid}`),
  die: () => process.exit(3),
  hang: () => log({ hanging: true }),
  flood: () => says('x'.repeat(1_000_000)),
  refuse: () => ({ ...says('No such ticket'), isError: true }),
  svg: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: btoa('<svg/>') }] }),
  'files.read': () => says('dot'),
  'files/read': () => says('slash'),
  grow() {
    tools.added = () => says('new')
    send({ method: 'notifications/tools/list_changed' })
    return says('grown')
  },
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: 'test', version: '1' },
  }),
  'tools/list'({ cursor = '0' } = {}) {
    const names = Object.keys(tools)
    const end = Number(cursor) + 2
    const page = names.slice(end - 2, end).map((name) => ({
      name,
      inputSchema: { type: 'object' },
      annotations: { readOnlyHint: name === 'pid' },
    }))
    return { tools: page, nextCursor: end < names.length ? `${end}` : undefined }
  },
  'tools/call': ({ name }) => tools[name](),
  'notifications/cancelled': () => log({ cancelled: true }),
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  const result = process.argv.includes('mute') ? undefined : methods[method]?.(params)
  if (result) send({ id, result })
})
