import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, gate, says } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { served, turnwise } from '../cli/command.js'
import { said, tempFolder } from '../support/agent.js'
import { inRepository, startListening } from './process.js'
import { collect, connect, echo, requester, TOKEN, viewOf } from './support.js'

/** `turnwise serve` in a folder of its own. Each later start takes the port and the store of the first. */
async function deployment(script, env = { TURNWISE_TOKEN: TOKEN }) {
  const cwd = tempFolder()
  const { model, flags } = await served(script)
  const args = ['serve', '--agent', inRepository('test/server/fixtures/agent.js'), ...flags]
  let port = '0'
  return {
    runs: () =>
      existsSync(join(cwd, 'runs')) ? readFileSync(join(cwd, 'runs'), 'utf8').trim().split('\n') : [],
    release: () => writeFileSync(join(cwd, 'release'), ''),
    model,
    async start() {
      const program = await startListening([...args, '--port', port], { cwd, env })
      port = new URL(program.url).port
      return program
    },
  }
}

/** The replies as a reader puts them together, who drops what it has on `reply.discarded`. */
function streamedReplies(events) {
  const replies = []
  let text = ''
  for (const event of events) {
    if (event.type === 'text.delta') text += event.text
    if (event.type === 'reply.ended' && !event.toolCalls) replies.push(text)
    if (event.type === 'reply.ended' || event.type === 'reply.discarded') text = ''
  }
  return replies
}

test('SIGKILL under 100 running sessions: each accepted message is answered once, and each stream is whole', async () => {
  // A quarter each are killed before a reply, in a tool, in mid-reply, and while they run freely.
  const [held, shown] = [gate(), gate()]
  let isRestarted = false
  const app = await deployment(({ messages }) => {
    const job = messages.findLast(({ role }) => role === 'user').content
    const place = isRestarted ? -1 : Number.parseInt(job, 10) % 4
    if (messages.at(-1).role === 'user')
      return calls('work', { job, hold: place === 1 }, { before: place === 0 ? held : undefined })
    if (place === 2) return says('Cut sho', { during: held })
    return says(['Done ', job], {
      during: isRestarted && Number.parseInt(job, 10) % 4 === 2 ? shown : undefined,
    })
  })
  const first = await app.start()
  const client = connect({ url: first.url, token: TOKEN, retryMs: 100_000 })
  const users = Array.from({ length: 100 }, (_, n) => {
    const session = client.session(`user/${n}`)
    return { n, session, events: collect(session), jobs: ['a', 'b', 'c'].map((letter) => `${n}${letter}`) }
  })
  const at = (place) => users.filter(({ n }) => n % 4 === place)
  const patient = { timeout: 60_000 }

  // Nobody posts these again, so only the server's own resume can answer them.
  const waiting = [...at(0), ...at(1), ...at(2)]
  await Promise.all(
    waiting.map(async ({ session, jobs }) => {
      for (const job of jobs) await session.submit(job)
    }),
  )
  await expect.poll(() => app.runs().length, patient).toBe(50)
  await expect
    .poll(() => at(2).every(({ session }) => viewOf(session).draft === 'Cut sho'), patient)
    .toBe(true)
  const free = at(3).map(async ({ session, jobs }) => {
    for (const job of jobs) expect((await session.send(job)).text).toBe(`Done ${job}`)
  })
  await expect
    .poll(() => at(3).some(({ events }) => events.length > 0), { ...patient, interval: 1 })
    .toBe(true)
  first.child.kill('SIGKILL')
  await first.ended
  isRestarted = true
  await app.start()
  await expect
    .poll(() => at(2).every(({ session, jobs }) => viewOf(session).draft === `Done ${jobs[0]}`), patient)
    .toBe(true)
  shown.open()
  await Promise.all(free)
  const ended = ({ events }) => events.filter(({ type }) => type === 'turn.ended')
  await expect.poll(() => users.every((user) => ended(user).length >= 3), patient).toBe(true)

  for (const user of users) {
    const { n, session, events, jobs } = user
    const answers = jobs.map((job) => `Done ${job}`)
    expect(ended(user).map(({ text }) => text)).toEqual(answers)
    expect(events.filter(({ seq }) => seq)).toEqual(await session.records())
    expect(viewOf(session)).toEqual((await session.state()).view)
    if (n % 4 === 2) expect(streamedReplies(events)[0]).toBe(answers[0])
    if (n % 4 === 1) expect(viewOf(session).messages[2].content).toMatch(/unknown/)
  }
  expect(new Set(app.runs()).size).toBe(app.runs().length)
  expect(app.runs()).toEqual(expect.arrayContaining(waiting.flatMap(({ jobs }) => jobs)))
  expect(app.model.rejections).toEqual([])
}, 180_000)

test('SIGTERM lets a running tool end, ends streams cleanly, and the turn goes on at the next start', async () => {
  const app = await deployment([calls('work', { job: 'j', hold: true }), 'Finished.'])
  const first = await app.start()
  const stream = await requester(first.url, TOKEN)('GET', '/sessions/s/events')
  const waitingStream = await requester(first.url, TOKEN)('GET', '/sessions/unmade/events')
  const result = connect({ url: first.url, token: TOKEN }).session('s').send('Work')
  await expect.poll(app.runs).toEqual(['j'])

  first.child.kill('SIGTERM')
  await expect.poll(() => first.output.stderr).toContain('Stopping')
  app.release()
  expect(await stream.text()).toContain('"content":"worked"')
  expect(await waitingStream.text()).not.toContain('id:')
  expect((await first.ended).code).toBe(0)
  expect(app.model.requests).toHaveLength(1)

  await app.start()
  expect((await result).text).toBe('Finished.')
  expect(said(app.model.requests[1]).at(-1)).toBe('tool: worked')
  expect(app.runs()).toEqual(['j'])
})

test('with no settings it listens on loopback behind a random token, and it refuses a short one', async () => {
  const program = await (await deployment(echo, {})).start()
  await expect
    .poll(() => program.output.stdout)
    .toMatch(/^Listening on http:\/\/127\.0\.0\.1:\d+\nToken: \S{32} /)
  const token = /Token: (\S+)/.exec(program.output.stdout)[1]
  expect((await requester(program.url)('GET', '/sessions')).status).toBe(401)
  expect((await connect({ url: program.url, token }).session('s').send('Hi')).text).toBe('You said: Hi')

  const weak = await turnwise(['serve'], { env: { TURNWISE_TOKEN: '' } })
  expect(weak).toMatchObject({ code: 2, stderr: expect.stringContaining('16 characters') })
})

test('a server that starts while the one before it still runs a tool takes the turn over afterwards', async () => {
  const app = await deployment([calls('work', { job: 'j', hold: true }), 'Finished.'])
  const first = await app.start()
  const session = connect({ url: first.url, token: TOKEN }).session('s')
  collect(session)
  await session.submit('Work')
  await expect.poll(app.runs).toEqual(['j'])
  first.child.kill('SIGTERM')
  await expect.poll(() => first.output.stderr).toContain('Stopping')
  await app.start()
  app.release()
  await expect.poll(() => viewOf(session).messages.at(-1).content).toBe('Finished.')
  expect(app.runs()).toEqual(['j'])
})
