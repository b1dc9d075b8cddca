import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { calls, says, scriptedModel } from 'turnwise/testing'
import { expect, onTestFinished, test } from 'vitest'
import { jsonLines } from '../cli/command.js'
import { deferred, tempFolder } from '../support/agent.js'
import { describeOnPostgres, sql } from '../support/postgres.js'
import { forkWorker, startNode } from './nodes.js'

const IDS = Array.from({ length: 200 }, (_, index) => `s${index}`)
const MESSAGES = ['first', 'second', 'third', 'fourth']
const slowly = { timeout: 60_000, interval: 100 }

describeOnPostgres(
  'a cluster under faults',
  (postgres) => {
    test('workers are killed and frozen, and the database crashes: each message is answered once, in order', async () => {
      const store = postgres.newStore()
      const starts = join(tempFolder(), 'starts')
      writeFileSync(starts, '')
      const started = () => (readFileSync(starts, 'utf8') ? jsonLines(readFileSync(starts, 'utf8')) : [])

      // Every other session is held in its model call, and the rest in their tool.
      const modelReleased = deferred()
      const model = scriptedModel(async ({ messages }) => {
        const asked = messages.findLast(({ role }) => role === 'user').content
        if (/[13579] /.test(asked)) await modelReleased.promise
        return messages.at(-1).role === 'tool' ? says(`re ${asked}`) : calls('act', {})
      })
      const { spec, close } = await model.listen()
      onTestFinished(close)
      const newWorker = (name, concurrency = 70) =>
        forkWorker({ store: `${store}&application_name=${name}`, model: spec, starts, concurrency })
      const [killed, frozen, third] = await Promise.all(
        ['killed', 'frozen', 'third'].map((name) => newWorker(name)),
      )
      const front = await startNode(store, { model: spec }, { concurrency: 0 })
      const sessions = await Promise.all(IDS.map((id) => front.open(id)))

      const results = []
      const submitToAll = (word) =>
        Promise.all(
          sessions.map(async (session) => {
            for (;;) {
              const submission = await session
                .submit(`${session.id} ${word}`, { id: word })
                .catch((error) => {
                  if (error.code !== 'store_failed') throw error
                })
              if (submission) return results.push([`re ${session.id} ${word}`, submission.result])
              await sleep(200)
            }
          }),
        )
      await submitToAll('first')
      await expect.poll(() => [model.requests.length, started().length], slowly).toEqual([200, 100])
      const owners = await sql(store, 'SELECT id, owner FROM sessions')
      const ownerOf = ({ pid }) =>
        owners.find(({ id }) => id === `"${started().find((start) => start.pid === pid).sessionId}"`).owner
      const gone = [killed, frozen].map(ownerOf)
      const orphans = owners.filter(({ owner }) => gone.includes(owner)).length
      expect(orphans).toBeGreaterThanOrEqual(130)
      const heldByFrozen = started().filter(({ pid }) => pid === frozen.pid)

      const fresh = await newWorker('fresh', 200)
      killed.kill('SIGKILL')
      frozen.kill('SIGSTOP')
      const faultAt = Date.now()
      await submitToAll('second')
      const resumes = () => sql(store, `SELECT body FROM records WHERE body LIKE '{"type":"turn.resumed"%'`)
      await expect.poll(async () => (await resumes()).length, slowly).toBe(orphans)
      const takeOverMs = Math.max(...(await resumes()).map(({ body }) => JSON.parse(body).at)) - faultAt
      console.log(`${orphans} sessions were taken over within ${takeOverMs} ms`)
      // The heartbeat's timers decide this, not the speed of the code.
      expect(takeOverMs).toBeLessThan(15_000)

      // A stale record would meet one with its seq and leave no trace in the log, so the database keeps watch.
      await sql(
        store,
        `CREATE TABLE stale_writes (id text);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
           'BEGIN INSERT INTO stale_writes VALUES (OLD.id); RETURN NULL; END';
         CREATE TRIGGER note AFTER UPDATE OF seq ON sessions FOR EACH ROW
           WHEN (current_setting('application_name') = 'frozen' AND OLD.owner IS DISTINCT FROM ${gone[1]})
           EXECUTE FUNCTION note()`,
      )

      // It wakes to find its tools done and its model calls answered, and tries to store them all.
      frozen.send('release')
      modelReleased.resolve()
      frozen.kill('SIGCONT')
      for (const worker of [third, fresh]) worker.send('release')
      await Promise.all(results.map(([, result]) => result))

      const before = started().length
      const submitting = submitToAll('third').then(() => submitToAll('fourth'))
      await expect.poll(() => started().length, { ...slowly, interval: 5 }).toBeGreaterThan(before + 10)
      third.kill('SIGKILL')
      await postgres.crash()
      await postgres.start()
      // This one freezes in the middle of its writes. A lock that it kept would hold up the last worker for ever.
      const startsOfFresh = () => started().filter(({ pid }) => pid === fresh.pid).length
      const [atRestart, deadline] = [startsOfFresh(), Date.now() + 3000]
      while (startsOfFresh() === atRestart && Date.now() < deadline) await sleep(5)
      fresh.kill('SIGSTOP')
      await submitting
      for (const [text, result] of results) expect(await result).toMatchObject({ status: 'completed', text })

      const logs = await Promise.all(sessions.map((session) => session.records({ limit: 1000 })))
      for (const [index, log] of logs.entries()) {
        const ofType = (wanted) => log.filter(({ type }) => type === wanted)
        expect(log.map(({ seq }) => seq)).toEqual(log.map((_, place) => place + 1))
        expect(ofType('message.received').map(({ id }) => id)).toEqual(MESSAGES)
        expect(ofType('turn.ended').map(({ text }) => text)).toEqual(
          MESSAGES.map((word) => `re s${index} ${word}`),
        )
        expect(ofType('tool.ended')).toHaveLength(MESSAGES.length)
      }
      const ended = new Map(
        logs.flat().flatMap((record) => (record.type === 'tool.ended' ? [[record.callId, record]] : [])),
      )
      const callIds = started().map(({ callId }) => callId)
      expect(new Set(callIds).size).toBe(callIds.length)
      // A call that the frozen worker began from a reply that it could not store would be in no log.
      expect(callIds.filter((callId) => !ended.has(callId))).toEqual([])
      for (const { callId } of heldByFrozen) expect(ended.get(callId).content).toMatch(/unknown/)
      expect(await sql(store, 'TABLE stale_writes')).toEqual([])
      expect(model.rejections).toEqual([])
      expect(frozen.exitCode).toBe(null)
      await expect.poll(() => sql(store, 'TABLE inbox')).toEqual([])
    }, 180_000)
  },
  { cluster: true },
)
