import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createSandbox, defineAgent, runSchedules } from 'turnwise'
import { createCluster } from 'turnwise/cluster'
import { calls, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { deferred, filler, said, start, tempFolder, tempStore, tool, untilAborted } from '../support/agent.js'
import { describeOnPostgres, nodeRunsCluster, sql } from '../support/postgres.js'
import { startNode, startPair, watch } from './nodes.js'

const typesOf = async (session) => (await session.records({ limit: 1000 })).map(({ type }) => type)
const count = async (session, type) => (await typesOf(session)).filter((each) => each === type).length

test.skipIf(nodeRunsCluster)('too old a Node is told what to do, before any connection is made', async () => {
  const agent = defineAgent({ model: scriptedModel([]) })
  await expect(createCluster({ agent, store: 'postgres://127.0.0.1:1/none' })).rejects.toThrow(
    /needs Node 22\.12.*Upgrade Node/,
  )
})

test('a cluster refuses a store that is not Postgres', async () => {
  const agent = defineAgent({ model: scriptedModel([]) })
  await expect(createCluster({ agent, store: 'sessions.db' })).rejects.toThrow('expected a postgres:// URL')
})

describeOnPostgres(
  'a cluster',
  (postgres) => {
    test('messages from a node that runs nothing are answered in the order sent', async () => {
      const model = scriptedModel(({ messages }) => says(`re ${messages.at(-1).content}`))
      const { session } = await startPair(postgres.newStore(), { model })
      const results = await Promise.all(['a', 'b', 'c'].map((text) => session.send(text)))
      expect(results.map(({ text }) => text)).toEqual(['re a', 're b', 're c'])
      expect(said(model.requests[2]).filter((line) => line.startsWith('user'))).toEqual([
        'user: a',
        'user: b',
        'user: c',
      ])
      expect(await session.settled()).toMatchObject({ text: 're c' })
    })

    test('one message id from every node runs once', async () => {
      const model = scriptedModel(['Once'])
      const { worker, session } = await startPair(postgres.newStore(), { model })
      const send = (handle) => handle.send('Tick', { id: 'tick' })
      const results = [
        ...(await Promise.all([send(session), send(await worker.open('s'))])),
        await send(session),
      ]
      expect(results.map(({ text }) => text)).toEqual(['Once', 'Once', 'Once'])
      expect(model.requests).toHaveLength(1)
    })

    test('a schedule that every node keeps fires once a tick', async () => {
      const model = scriptedModel(() => says('Tock'))
      const schedules = { tick: { cron: '* * * * * *', prompt: 'Tick', session: 's' } }
      const { worker, front, session } = await startPair(postgres.newStore(), { model, schedules })
      const runners = [worker, front].map((node) => runSchedules(node))
      await expect.poll(() => model.requests.length).toBeGreaterThanOrEqual(2)
      await Promise.all(runners.map((runner) => runner.stop()))
      await session.settled()
      const ticks = (await session.records({ limit: 1000 })).filter(({ type }) => type === 'turn.started')
      expect(new Set(ticks.map(({ id }) => id.slice(0, -4))).size).toBe(model.requests.length)
    })

    test('events that no signal announced arrive all the same', async () => {
      const store = postgres.newStore()
      const front = await startNode(store, { model: scriptedModel([]) }, { concurrency: 0 })
      const { events } = watch(await front.open('s'))
      await (await start({ model: scriptedModel(['Quiet']) }, { store })).session.send('Hi')
      await expect.poll(() => events.at(-1)).toMatchObject({ type: 'turn.ended', text: 'Quiet' })
    })

    test('a cluster leaves a session to the live harness that owns it', async () => {
      const store = postgres.newStore()
      const local = await start({ model: scriptedModel(['Local']) }, { store })
      const { session } = await startPair(store, { model: scriptedModel(['Cluster']) })
      const { result } = await session.submit('Second')
      const deferredJob = `SELECT FROM ${new URL(store).searchParams.get('schema')}_jobs.job WHERE start_after > now()`
      await expect.poll(() => sql(store, deferredJob)).toHaveLength(1)
      expect(await local.session.send('First')).toMatchObject({ text: 'Local' })
      await local.harness.close()
      expect(await result).toMatchObject({ text: 'Cluster' })
    })

    test('a message that finds the queue full waits in the inbox, and a cancel passes it', async () => {
      const model = scriptedModel(() => says('Never', { before: gate() }))
      const { session } = await startPair(postgres.newStore(), { model })
      const submit = (length) => Promise.all(Array.from({ length }, () => session.submit('Hi')))
      const queued = async () => (await session.state()).view.progress.queue
      await submit(1000)
      await expect.poll(queued, { interval: 250, timeout: 50_000 }).toHaveLength(999)
      const [, held] = await submit(2)
      await session.cancel()
      await expect.poll(async () => (await queued()).at(-1).id).toBe(held.id)
    })

    test('NUL, a lone surrogate and 10 MB come back unchanged, in ids too', async () => {
      const [id, text] = ['\0\ud83d'.repeat(512), `a\0b\ud83d${'x'.repeat(10 * 2 ** 20)}`]
      const reply = `c\0d${'😀 '.repeat(20_000)}`
      const model = scriptedModel([reply], { contextWindow: 50_000_000 })
      const { front } = await startPair(postgres.newStore(), { model })
      const session = await front.open(id)
      const { events, text: streamed } = watch(session)
      expect((await session.send(text, { id })).text).toBe(reply)
      await expect.poll(() => events.at(-1)?.type).toBe('turn.ended')
      expect(streamed()).toBe(reply)
      expect((await session.transcript())[0].content === text).toBe(true)
    })

    test('live text reaches other nodes in order with records, and one that joins late gets the reply so far', async () => {
      const store = postgres.newStore()
      const during = gate()
      const model = scriptedModel([says(['One ', 'two ', 'three'], { during })])
      const { worker, session } = await startPair(store, { model })
      const early = watch(session)
      const result = session.send('Count')
      await expect.poll(early.text).toMatch(/^One /)
      const late = watch(await worker.read('s'))
      await expect.poll(late.text).toMatch(/^One /)
      during.open()
      await result
      for (const { events, text } of [early, late]) {
        await expect.poll(() => events.at(-1)?.type).toBe('turn.ended')
        expect(text()).toBe('One two three')
        expect(events.filter(({ seq }) => seq)).toEqual(await session.records({ limit: 100 }))
        expect(events.at(-3).type).toBe('text.delta')
      }
    })

    test('steering and cancel reach the owner', async () => {
      const held = deferred()
      const tools = { wait: tool(() => held.promise), hang: tool(untilAborted) }
      const model = scriptedModel([calls('wait', {}), calls('hang', {}), 'Next'])
      const { session } = await startPair(postgres.newStore(), { model, tools })
      const first = session.send('Go')
      await expect.poll(() => tools.wait.runs).toHaveLength(1)
      const steered = await session.submit('Left', { mode: 'steer' })
      const queued = await session.submit('Then')
      await expect.poll(() => count(session, 'message.received')).toBe(3)
      held.resolve('ok')
      await expect.poll(() => tools.hang.runs).toHaveLength(1)
      expect(said(model.requests[1]).at(-1)).toBe('user: Left')
      await session.cancel()
      const results = await Promise.all([first, steered.result, queued.result])
      expect(results.map(({ status }) => status)).toEqual(['cancelled', 'cancelled', 'completed'])
    })

    test('a session that waits for approval holds no worker, and any node can answer', async () => {
      const act = tool(() => 'ok', { approval: true })
      const model = scriptedModel([calls('act', {}), 'Other', 'Done', 'Later'])
      const { front, session } = await startPair(
        postgres.newStore(),
        { model, tools: { act } },
        { concurrency: 1 },
      )
      const { approvals } = await session.send('Go')
      expect(await (await front.open('other')).send('Hi')).toMatchObject({ text: 'Other' })
      expect(await session.send('Queued')).toMatchObject({ status: 'waiting' })
      await expect(session.approve('nope')).rejects.toMatchObject({ code: 'unknown_approval' })
      expect(await session.approve(approvals[0].callId)).toMatchObject({ text: 'Done' })
      expect(await session.deny(approvals[0].callId)).toMatchObject({ text: 'Done' })
      expect(await session.settled()).toMatchObject({ text: 'Later' })
      expect(act.runs).toHaveLength(1)
    })

    test('calls are checked as local ones are, and no key is stored', async () => {
      const store = postgres.newStore()
      const fold = ({ record, messages }) => {
        if (record.bad) throw new Error('No good')
        return [...messages, { role: 'user', content: record.text }]
      }
      const [model, other] = [scriptedModel([]), scriptedModel(['From other'], { id: 'other' })]
      const { front, session } = await startPair(store, {
        model,
        models: [other],
        records: { version: 1, fold },
      })
      const codeOf = (call) =>
        call.then(
          () => 'accepted',
          ({ code }) => code,
        )
      expect(await codeOf(session.send(' '))).toBe('invalid_input')
      expect(await codeOf(session.cancel({ id: '' }))).toBe('invalid_input')
      expect(await codeOf(session.append({ type: 'signal' }))).toBe('invalid_record')
      expect(await codeOf(session.append({ type: 'app.signal', bad: true }))).toBe('invalid_record')
      expect(await codeOf(front.read('absent'))).toBe('session_not_found')
      const unlisted = { id: 'm', baseURL: 'http://127.0.0.1:1', apiKey: 'secret', contextWindow: 9000 }
      await expect(session.setModel(unlisted)).rejects.toThrow("Add it to the agent's models")
      const stranger = await startNode(store, { model, name: 'stranger' })
      expect(await codeOf(stranger.open('s'))).toBe('wrong_agent')

      await session.append({ type: 'app.signal', text: 'Signal' })
      await session.setModel(other)
      expect(await session.send('Hi')).toMatchObject({ text: 'From other' })
      expect(said(other.requests[0])).toEqual(['user: Signal', 'user: Hi'])
    })

    test('a command that had its effect, but could not be removed, has none again', async () => {
      const store = postgres.newStore()
      const second = gate()
      const model = scriptedModel([says('First', { before: gate() }), says('Second', { before: second })])
      const { worker, session } = await startPair(store, { model })
      await session.submit('One')
      const { result } = await session.submit('Two')
      await expect.poll(() => sql(store, 'TABLE inbox')).toEqual([])
      await sql(
        store,
        `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''refused''; END'`,
      )

      let owner = worker
      const dyingAfter = async (call, type) => {
        await sql(
          store,
          'CREATE TRIGGER refuse BEFORE DELETE ON inbox FOR EACH ROW EXECUTE FUNCTION refuse()',
        )
        const done = call()
        await expect.poll(() => count(session, type)).toBe(1)
        await owner.close()
        expect(await sql(store, 'TABLE inbox')).toHaveLength(1)
        await sql(store, 'DROP TRIGGER refuse ON inbox')
        owner = await startNode(store, { model: scriptedModel(() => says('Second', { before: second })) })
        await done
        expect(await count(session, type)).toBe(1)
      }
      await dyingAfter(() => session.cancel(), 'turn.ended')
      await dyingAfter(() => session.append({ type: 'app.signal' }), 'app.signal')
      await dyingAfter(() => session.compactNext(), 'compaction.requested')
      second.open()
      expect(await result).toMatchObject({ status: 'completed', text: 'Second' })
    })

    test('a worker runs no more sessions than its concurrency, and hands them over when it closes', async () => {
      const store = postgres.newStore()
      const model = scriptedModel(() => says('Never', { before: gate() }))
      const { worker, front } = await startPair(store, { model }, { concurrency: 2 })
      const submissions = await Promise.all(
        ['a', 'b', 'c'].map(async (id) => (await front.open(id)).submit('Go')),
      )
      await expect.poll(() => model.requests).toHaveLength(2)
      const active = `SELECT FROM ${new URL(store).searchParams.get('schema')}_jobs.job WHERE state = 'active'`
      expect(await sql(store, active)).toHaveLength(2)
      await worker.close()
      expect(model.requests).toHaveLength(2)
      expect(await sql(store, active)).toHaveLength(0)
      await startNode(store, { model: scriptedModel(() => says('Done')) })
      for (const { result } of submissions) expect(await result).toMatchObject({ text: 'Done' })
    })

    test('a subagent moves with its parent, and its approval reaches across nodes', async () => {
      const store = postgres.newStore()
      const act = tool(() => 'ok', { approval: true })
      const before = gate()
      const helperModel = scriptedModel([says('Never', { before }), calls('act', {}), 'Helped'])
      const helper = defineAgent({
        model: helperModel,
        description: 'Helps',
        builtins: false,
        tools: { act },
      })
      const options = {
        model: scriptedModel([calls('helper', { prompt: 'Help' }), 'Done']),
        subagents: { helper },
      }
      const { worker, front, session } = await startPair(store, options)
      const waiting = session.send('Go')
      await before.reached
      await worker.close()
      await startNode(store, options)
      expect(await session.approve((await waiting).approvals[0].callId)).toMatchObject({ text: 'Done' })
      expect(said(options.model.requests[1]).at(-1)).toBe('tool: Helped')
      expect(act.runs).toHaveLength(1)
      await front.delete('s')
      expect(await sql(store, 'TABLE sessions')).toEqual([])
    })

    test('a command whose node died before it could add the job still runs', async () => {
      const store = postgres.newStore()
      const session = await (await startNode(store, { model: scriptedModel([]) }, { concurrency: 0 })).open(
        's',
      )
      const { result } = await session.submit('Go')
      await sql(store, `DELETE FROM ${new URL(store).searchParams.get('schema')}_jobs.job`)
      await sql(store, `UPDATE inbox SET posted_at = now() - interval '1 minute'`)
      await startNode(store, { model: scriptedModel(['Found']) })
      expect(await result).toMatchObject({ text: 'Found' })
    })

    test('a background summary outlives its turn, and compact() gives its report', async () => {
      const summary = gate()
      const model = scriptedModel(() => says('Ok'), {
        summaries: () => says('The gist', { before: summary }),
      })
      const compaction = { maxTokens: 40_000, background: { atTokens: 15_000 } }
      const { session } = await startPair(postgres.newStore(), { model, compaction })
      await session.send(filler(10_000))
      await session.send(filler(10_000))
      await summary.reached
      const settled = session.settled()
      summary.open()
      await settled
      expect((await typesOf(session)).slice(-2)).toEqual(['turn.ended', 'summary.ready'])
      await session.send('Next')
      expect(said(model.turnRequests.at(-1))[0]).toContain('The gist')
      expect(model.summaryRequests).toHaveLength(1)
      expect(await session.compact()).toMatchObject({ reason: 'manual' })
    })

    test("a node that cannot see a session's workspace says so, and the message waits for one that can", async () => {
      const store = postgres.newStore()
      const [shared, empty] = [tempFolder(), tempFolder()]
      const model = scriptedModel([calls('write_file', { path: 'a.txt', content: 'A' }), 'Wrote', 'Seen'])
      const on = (workspace) => ({ model, workspace, builtins: true, sandbox: { backend: 'host' } })
      const { worker, session } = await startPair(store, on(shared))
      await session.send('Write')
      await worker.close()

      const blind = await startNode(store, on(empty))
      await expect(session.send('Look', { id: 'look' })).rejects.toMatchObject({
        code: 'workspace_missing',
        message: expect.stringContaining(empty),
      })
      await expect(blind.fork('s')).rejects.toMatchObject({ code: 'workspace_missing' })
      expect(model.requests).toHaveLength(2)
      await blind.close()
      await startNode(store, on(shared))
      expect(await session.settled()).toMatchObject({ text: 'Seen' })
      expect(readFileSync(join(shared, 'a.txt'), 'utf8')).toBe('A')
    })

    test("a user's Sandbox needs no shared folder", async () => {
      const store = postgres.newStore()
      const [remote, local] = [tempFolder(), tempFolder()]
      writeFileSync(join(local, 'only-here'), '')
      const model = scriptedModel([calls('write_file', { path: 'a.txt', content: 'A' }), 'Wrote', 'Again'])
      const backend = () => createSandbox({ workspace: remote, backend: 'host' })
      const on = (workspace) => ({ model, workspace, builtins: true, sandbox: { backend } })
      const { worker, session } = await startPair(store, on(local))
      await session.send('Write')
      await worker.close()
      await startNode(store, on(tempFolder()))
      expect(await session.send('More')).toMatchObject({ text: 'Again' })
      expect(existsSync(join(remote, 'a.txt'))).toBe(true)
    })

    test('a session is forked, and deleted while another node runs it', async () => {
      const model = scriptedModel(['First', 'Branch', says('Never', { before: gate() }), 'Fresh'])
      const { front, session } = await startPair(postgres.newStore(), { model })
      await session.send('One')
      expect(await (await front.fork('s', { as: 'b' })).send('Two')).toMatchObject({ text: 'Branch' })
      const { ended } = watch(session)
      const { result } = await session.submit('Three')
      await expect.poll(() => model.requests).toHaveLength(3)
      await front.delete('s')
      await ended
      await expect(result).rejects.toMatchObject({ code: 'session_not_found' })
      await expect(session.send('Four')).rejects.toMatchObject({ code: 'session_not_found' })
      await (await front.open('s')).send('Five')
      expect(said(model.requests[3])).toEqual(['user: Five'])
    })

    test('an unfinished turn that is imported from SQLite goes on at resume()', async () => {
      const before = gate()
      const local = await start({ model: scriptedModel([says('Never', { before })]) }, { store: tempStore() })
      await local.session.submit('Go')
      await before.reached
      const node = await startNode(postgres.newStore(), { model: scriptedModel(['Moved']) })
      await node.import(local.harness.export('s'))
      const [session] = await node.resume()
      expect(await session.settled()).toMatchObject({ text: 'Moved' })
    })

    test('a full inbox refuses messages, and closing rejects those who wait', async () => {
      const front = await startNode(postgres.newStore(), { model: scriptedModel([]) }, { concurrency: 0 })
      const session = await front.open('s')
      const outcomes = await Promise.allSettled(Array.from({ length: 1001 }, () => session.submit('Hi')))
      expect(outcomes.map(({ reason }) => reason?.code).indexOf('queue_full')).toBe(1000)
      await front.close()
      await expect(outcomes[0].value.result).rejects.toMatchObject({ code: 'closed' })
      await expect(session.send('Hi')).rejects.toMatchObject({ code: 'closed' })
    })
  },
  { cluster: true },
)
