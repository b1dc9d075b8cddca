import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { WebSocketServer } from 'ws'
import type { Inspector } from '../../harness/inspect.js'
import { refuseStranger, refuseWrongToken } from './gate.js'
import { htmlResponse } from './html.js'
import { statelyFeed } from './stately-feed.js'

const STATELY = 'https://stately.ai'
const MOST_UNSENT_BYTES = 16 * 2 ** 20

/** Frames Stately's inspector, and once that is ready passes it what the socket brings. */
const BRIDGE = `
const { origin } = JSON.parse(document.getElementById('settings').textContent)
const frame = Object.assign(document.createElement('iframe'), { title: 'Stately inspector', src: origin + '/inspect' })
let socket
addEventListener('message', (message) => {
  if (message.origin !== origin || message.data?.type !== '@statelyai.connected') return
  socket?.close()
  socket = new WebSocket('ws://' + location.host + location.search)
  socket.onmessage = ({ data }) => frame.contentWindow.postMessage(JSON.parse(data), origin)
})
document.body.append(frame)`

/** A relay for @statelyai/inspect. The package's own listens on every interface, and lets any page in. */
export async function startStately(
  token: string,
  withContent: boolean,
): Promise<{ inspect: Inspector; notices: string[] }> {
  const refuse = (url = '', host?: string, origin?: string | null) =>
    refuseStranger(host, origin) ?? refuseWrongToken(url, token)
  const server = createServer(
    getRequestListener(
      ({ url, headers }) => refuse(url, headers.get('host') ?? '', headers.get('origin')) ?? bridge(),
      { overrideGlobalObjects: false },
    ),
  )
  const sockets = new WebSocketServer({
    server,
    maxPayload: 1024,
    verifyClient: ({ req }, admit) => {
      const refusal = refuse(req.url, req.headers.host, req.headers.origin)
      admit(!refusal, refusal?.status)
    },
  })
  const feed = statelyFeed(withContent, (message) => {
    for (const socket of sockets.clients) {
      if (socket.bufferedAmount > MOST_UNSENT_BYTES) socket.terminate()
      else socket.send(message)
    }
  })
  sockets.on('connection', (socket) => {
    socket.on('error', () => socket.terminate())
    for (const message of feed.catchUp()) socket.send(message)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}/?token=${encodeURIComponent(token)}`
  const shared = withContent
    ? "the chart, its states and the conversation's text"
    : 'the chart and its states, with no conversation text'
  return {
    inspect: feed.inspect,
    notices: [
      `Stately:    http://${address}`,
      `            That page loads ${STATELY}, and gives it ${shared}.`,
      `Receiver:   ws://${address}`,
    ],
  }
}

const bridge = () =>
  htmlResponse({
    title: 'turnwise in Stately',
    style: 'iframe { position: fixed; inset: 0; width: 100%; height: 100%; border: 0 }',
    script: BRIDGE,
    settings: { origin: STATELY },
    allow: `connect-src 'self'; frame-src ${STATELY}`,
  })
