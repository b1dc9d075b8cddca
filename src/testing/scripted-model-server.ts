import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'

/** An HTTP answer, in a form that both a server and a `fetch` can give. */
export interface ScriptedAnswer {
  status: number
  headers: Record<string, string>
  body: Iterable<string> | AsyncIterable<string>
}

export type Responder = (
  body: string,
  headers: Record<string, string>,
  signal: AbortSignal,
) => Promise<ScriptedAnswer>

export function asFetch(respond: Responder) {
  return async (_url: string, init: RequestInit): Promise<Response> => {
    const signal = init.signal ?? new AbortController().signal
    const { body, ...head } = await respond(
      String(init.body),
      Object.fromEntries(new Headers(init.headers)),
      signal,
    )
    signal.throwIfAborted()
    async function* bytes() {
      // A `Response` never gets past an empty piece.
      for await (const piece of body) if (piece) yield Buffer.from(piece)
    }
    return new Response(bytes(), head)
  }
}

export async function serve(respond: Responder, port: number) {
  const server = createServer(async (request, response) => {
    const gone = new AbortController()
    response.on('close', () => response.writableFinished || gone.abort())
    try {
      if (request.method !== 'POST' || !request.url?.includes('/chat/completions')) {
        response.writeHead(404).end('A scripted model serves POST /v1/chat/completions only.')
        return
      }
      const answer = await respond(
        await text(request),
        request.headers as Record<string, string>,
        gone.signal,
      )
      await pipeline(answer.body, response.writeHead(answer.status, answer.headers))
    } catch {
      // The client left.
      response.destroy()
    }
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () =>
      new Promise<void>((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
      }),
  }
}
