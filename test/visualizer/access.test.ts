import { get } from 'node:http'
import { createClient } from 'turnwise/client'
import { calls, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { turnwise } from '../cli/command.js'
import { start, tempStore, tool, untilAborted } from '../support/agent.js'
import { startDev, startScripted } from './dev.js'

const statusOf = (url, headers = {}) =>
  new Promise((resolve, reject) => {
    get(url, { headers }, (response) => resolve(response.resume().statusCode))
      .on('upgrade', (response, socket) => {
        socket.destroy()
        resolve(response.statusCode)
      })
      .on('error', reject)
  })

const UPGRADE = {
  connection: 'Upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': btoa('sixteen letters!'),
}

test('the page, the API and the Stately relay are on loopback, and need the token, their own Host and their own Origin', async () => {
  const { url, origin, token, addresses } = await startDev(['--stately'])
  const doors = [
    { url, open: 200 },
    { url: `${origin}/sessions`, headers: { authorization: `Bearer ${token}` }, open: 200 },
    { url: addresses.Stately, open: 200 },
    { url: addresses.Stately, headers: UPGRADE, open: 101 },
  ]
  for (const { url, headers, open } of doors) {
    const { hostname, port, origin } = new URL(url)
    expect(hostname).toBe('127.0.0.1')
    expect(await statusOf(url, { ...headers, origin })).toBe(open)
    expect(await statusOf(url, { ...headers, host: `localhost:${port}` })).toBe(open)
    for (const host of [`rebound.example:${port}`, `localhost.example:${port}`])
      expect(await statusOf(url, { ...headers, host })).toBe(403)
    for (const origin of ['https://site.example', 'null', 'http://127.0.0.1:1'])
      expect(await statusOf(url, { ...headers, origin })).toBe(403)
    for (const stranger of [url.replace(token, 'wrong'), url.split('?')[0]])
      expect(await statusOf(stranger, { ...headers, authorization: 'Bearer wrong' })).toBe(401)
  }
})

test('looking at a stopped turn does not resume it, and a message does', async () => {
  const store = tempStore()
  const look = tool(untilAborted)
  const { session, harness } = await start(
    { model: scriptedModel([calls('look')]), tools: { look } },
    { store },
  )
  await session.submit('Go')
  await expect.poll(() => look.runs).toHaveLength(1)
  await harness.close()

  const { origin, token } = await startScripted(['Resumed', 'Next'], {}, ['--store', store])
  const remote = createClient({ url: origin, token }).session('s')
  const types = async () => (await remote.records()).map(({ type }) => type)
  expect(await types()).not.toContain('turn.resumed')
  expect((await remote.send('Go on')).text).toBe('Next')
  expect(await types()).toContain('turn.resumed')
})

test('a port that is taken gets a message, not a hang', async () => {
  const { port } = new URL((await startDev()).origin)
  expect(await turnwise(['dev', '--stately', '--port', port])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`Cannot listen on 127.0.0.1 port ${port}`),
  })
})
