import { randomUUID } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { createHarness, defineAgent, defineTool } from 'turnwise'
import { serve } from 'turnwise/server'
import * as z from 'zod'

const { MODEL = 'anthropic/claude-opus-4.8', BASE_URL, CONTEXT_WINDOW = 32_000, PORT = 7380 } = process.env
const token = process.env.TURNWISE_TOKEN ?? randomUUID()

const agent = defineAgent({
  name: 'react-chat',
  model: BASE_URL ? { id: MODEL, baseURL: BASE_URL, contextWindow: Number(CONTEXT_WINDOW) } : MODEL,
  builtins: false,
  tools: {
    announce: defineTool({
      description: "Print an announcement on the server's terminal",
      input: z.object({ text: z.string() }),
      approval: true,
      execute({ text }) {
        console.log(`Announcement: ${JSON.stringify(text)}`)
        return 'Printed.'
      },
    }),
  },
})

const { outputFiles } = await build({
  entryPoints: [fileURLToPath(new URL('chat.jsx', import.meta.url))],
  bundle: true,
  minify: true,
  jsx: 'automatic',
  write: false,
})
const files = new Map([
  ['/', ['text/html', await readFile(new URL('index.html', import.meta.url))]],
  ['/chat.js', ['text/javascript', outputFiles[0].text]],
])

const server = await serve({
  harness: await createHarness({ agent }),
  token,
  port: Number(PORT),
  basePath: '/api',
  wrap: (handler) => (request) => {
    const [type, body] = files.get(new URL(request.url).pathname) ?? []
    return body
      ? new Response(body, { headers: { 'content-type': `${type}; charset=utf-8` } })
      : handler(request)
  },
})
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => server.close())

// A browser never sends the part after "#", so the token stays out of logs.
console.log(`Open ${server.url}/#${new URLSearchParams({ token, session: 'chat' })}`)
