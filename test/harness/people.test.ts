import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { createHarness } from 'turnwise'
import { calls, gate, says, scriptedModel } from 'turnwise/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { deferred, filler, said, start, tempFolder, tempStore, tool, untilAborted } from '../support/agent.ts'

const guarded = (options) => tool(({ n }) => `ran ${n}`, { approval: true, ...options })

describe('approvals', () => {
  test('of three calls two wait; after a restart one is approved and one denied, and none runs twice', async () => {
    const store = tempStore()
    const pay = tool(({ n }) => `paid ${n}`, { approval: ({ n }) => n > 1 })
    const model = scriptedModel([calls([1, 2, 3].map((n) => ['pay', { n }])), 'Done.'])
    const first = await start({ model, tools: { pay } }, { store })
    const { status, approvals } = await first.session.send('Go')
    expect([status, approvals]).toMatchObject(['waiting', [2, 3].map((n) => ({ name: 'pay', input: { n } }))])
    expect(first.session.view.getSnapshot().context).toMatchObject({ status: 'waiting', approvals })
    await first.harness.close()

    const { session } = await start({ model, tools: { pay } }, { store })
    expect(await session.settled()).toMatchObject({ status: 'waiting', approvals })
    expect(await session.approve(approvals[0].callId)).toMatchObject({
      status: 'waiting',
      approvals: [approvals[1]],
    })
    expect((await session.deny(approvals[0].callId)).status).toBe('waiting')
    expect((await session.deny(approvals[1].callId, 'Too much.')).text).toBe('Done.')
    expect((await session.approve(approvals[1].callId)).text).toBe('Done.')
    await expect(session.approve('call_other')).rejects.toMatchObject({ code: 'unknown_approval' })
    expect(pay.runs).toEqual([{ n: 1 }, { n: 2 }])
    expect(said(model.requests[1]).slice(2)).toEqual([
      'tool: paid 1',
      'tool: paid 2',
      expect.stringMatching(/denied.*Too much/),
    ])
  })

  test('a call runs with exactly the input that was shown', async () => {
    const pay = guarded({ input: z.object({ reference: z.number().default(Math.random) }) })
    const { session } = await start({ model: scriptedModel([calls('pay', {}), 'Done.']), tools: { pay } })
    const [{ callId, input }] = (await session.send('Go')).approvals
    await session.approve(callId)
    expect(pay.runs).toEqual([input])
  })

  test('types that JSON lacks are shown in full, and reach the tool as they would with no approval', async () => {
    let ticks = 0
    const input = z.object({
      at: z.any().default(() => new Date(++ticks)),
      items: z.array(
        z.object({ id: z.number().default(() => ++ticks), cents: z.string().transform(BigInt) }),
      ),
      tags: z.array(z.string()).transform((tags) => new Set(tags)),
    })
    const pay = guarded({ input, parameters: { type: 'object' } })
    const model = scriptedModel([calls('pay', { items: [{ cents: '5' }], tags: ['a'] }), 'Done.'])
    const { session } = await start({ model, tools: { pay } })
    ticks = 0
    const [approval] = (await session.send('Go')).approvals
    expect(approval.input).toEqual({ at: new Date(1).toJSON(), items: [{ id: 2, cents: '5' }], tags: ['a'] })
    await session.approve(approval.callId)
    expect(pay.runs).toEqual([{ at: new Date(1), items: [{ id: 2, cents: 5n }], tags: new Set(['a']) }])
  })

  test('a call whose shown input cannot be had again does not run', async () => {
    const pay = guarded({ input: z.object({ n: z.number().transform(() => new Set([Math.random()])) }) })
    const model = scriptedModel([calls('pay', { n: 1 }), 'Done.'])
    const { session } = await start({ model, tools: { pay } })
    await session.approve((await session.send('Go')).approvals[0].callId)
    expect(pay.runs).toEqual([])
    expect(said(model.requests[1]).at(-1)).toContain('no longer the one that was approved')
  })

  test('a call whose approval function throws does not run', async () => {
    const pay = guarded({ approval: () => Promise.reject(new Error('No policy server.')) })
    const model = scriptedModel([calls('pay', {}), 'Done.'])
    await (await start({ model, tools: { pay } })).session.send('Go')
    expect([pay.runs, said(model.requests[1]).at(-1)]).toEqual([[], 'tool: No policy server.'])
  })

  test('sandbox calls behind a waiting one wait too', async () => {
    const tools = { pay: guarded({ sandbox: true }), boxed: tool(undefined, { sandbox: true }) }
    const model = scriptedModel([
      calls([
        ['boxed', { n: 1 }],
        ['pay', {}],
        ['boxed', { n: 2 }],
      ]),
      'Done.',
    ])
    const { session } = await start({ model, tools })
    const { approvals } = await session.send('Go')
    expect(tools.boxed.runs).toEqual([{ n: 1 }])
    await session.approve(approvals[0].callId)
    expect(tools.boxed.runs).toHaveLength(2)
  })

  test('messages that arrive while it waits resolve at once, and are answered later', async () => {
    const model = scriptedModel([calls('pay', { n: 1 }), 'Steered.', 'Queued.'])
    const { session } = await start({ model, tools: { pay: guarded() } })
    const { approvals } = await session.send('Go')
    expect((await session.send('Later', { id: 'later' })).status).toBe('waiting')
    expect((await session.send('Mind this', { mode: 'steer' })).status).toBe('waiting')
    expect((await session.approve(approvals[0].callId)).text).toBe('Steered.')
    expect((await session.send('Later', { id: 'later' })).text).toBe('Queued.')
    expect(said(model.requests[2]).slice(2)).toEqual([
      'tool: ran 1',
      'user: Mind this',
      'assistant: Steered.',
      'user: Later',
    ])
  })

  test.each(['cancel', 'interrupt'])('%s denies the open calls', async (way) => {
    const pay = guarded()
    const model = scriptedModel([calls('pay', {}), 'Fresh.'])
    const { session } = await start({ model, tools: { pay } })
    const { approvals } = await session.send('Go')
    if (way === 'cancel') await session.cancel()
    expect((await session.send('Other', { mode: way === 'cancel' ? 'queue' : way })).text).toBe('Fresh.')
    expect((await session.approve(approvals[0].callId)).status).toBe('cancelled')
    expect([pay.runs, model.rejections, session.view.getSnapshot().context.approvals]).toEqual([[], [], []])
  })
})

describe('steering', () => {
  test('while tools run it lands once, after all results, and shares the result of the turn', async () => {
    const release = deferred()
    const work = tool(() => release.promise.then(() => 'ok'))
    const model = scriptedModel([
      calls([
        ['work', { n: 1 }],
        ['work', { n: 2 }],
      ]),
      'Done.',
    ])
    const { session } = await start({ model, tools: { work } })
    const turn = session.send('Go')
    await expect.poll(() => work.runs).toHaveLength(2)
    const steer = await session.submit('In blue', { mode: 'steer', id: 'blue' })
    release.resolve()
    expect(await steer.result).toEqual(await turn)
    expect(await session.send('In blue', { mode: 'steer', id: 'blue' })).toEqual(await turn)
    expect(said(model.requests[1]).slice(2)).toEqual(['tool: ok', 'tool: ok', 'user: In blue'])
  })

  test('during the last reply it gets an answer', async () => {
    const held = gate()
    const model = scriptedModel([says('Red.', { during: held }), 'Blue.'])
    const { session } = await start({ model })
    const turn = session.send('Go')
    await held.reached
    await session.submit('In blue', { mode: 'steer' })
    held.open()
    expect((await turn).text).toBe('Blue.')
    expect(said(model.requests[1])).toEqual(['user: Go', 'assistant: Red.', 'user: In blue'])
  })

  test('an interrupt cancels the turn and goes ahead of the queue', async () => {
    const work = tool(untilAborted)
    const model = scriptedModel([calls('work', {}), 'First.', 'Second.'])
    const { session } = await start({ model, tools: { work } })
    const results = [session.send('Go'), session.send('Queued')]
    await expect.poll(() => work.runs).toHaveLength(1)
    results.push(session.send('Stop', { mode: 'interrupt' }))
    expect((await Promise.all(results)).map(({ status, text }) => text || status)).toEqual([
      'cancelled',
      'Second.',
      'First.',
    ])
  })
})

describe('forks, deletion and export', () => {
  const writesNote = tool((_, { sandbox, log }) => {
    mkdirSync(sandbox.workspace, { recursive: true })
    writeFileSync(join(sandbox.workspace, 'note'), 'kept')
    const before = log.readHash('note')
    log.noteRead('note', 'hash')
    return JSON.stringify({ workspace: sandbox.workspace, before })
  })
  const reportsTool = () =>
    scriptedModel((request) =>
      request.messages.at(-1).role === 'tool' ? request.messages.at(-1).content : calls('note', {}),
    )

  test('a fork from before a compaction has the context of that time, and leaves its source alone', async () => {
    const model = scriptedModel((_, index) => `Answer ${index}. ${filler(300)}`)
    const { session, harness } = await start({ model, compaction: { maxTokens: 1000 } })
    const [first, ...later] = await Promise.all(
      ['one', 'two', 'three', 'four', 'five'].map((text) => session.submit(text, { id: text })),
    )
    await later.at(-1).result
    expect(model.summaryRequests).not.toEqual([])
    const transcript = await session.transcript()

    const fork = await harness.fork('s', { at: first.id, as: 'branch' })
    await fork.send('other')
    expect(said(model.turnRequests.at(-1))).toEqual([
      'user: one',
      expect.stringContaining('Answer 0'),
      'user: other',
    ])
    expect(await session.transcript()).toEqual(transcript)
    await expect(harness.fork('s', { as: 'branch' })).rejects.toMatchObject({ code: 'session_exists' })
    await expect(harness.fork('s', { at: 'none' })).rejects.toMatchObject({ code: 'invalid_input' })
    expect(await (await harness.fork('s')).transcript()).toEqual(transcript)
  })

  test('a workspace that turnwise chose is copied and removed, and a fork forgets what was read', async () => {
    const store = tempStore()
    const { session, harness } = await start({ model: reportsTool(), tools: { note: writesNote } }, { store })
    const { workspace } = JSON.parse((await session.send('a-secret-request')).text)
    writeFileSync(join(workspace, 'other'), 'copied')
    expect(JSON.parse((await session.send('Again')).text).before).toBe('hash')
    const inFork = JSON.parse((await (await harness.fork('s', { as: 'branch' })).send('Again')).text)
    expect([inFork.before, readFileSync(join(inFork.workspace, 'other'), 'utf8')]).toEqual([
      undefined,
      'copied',
    ])

    await harness.delete('s')
    expect([existsSync(workspace), existsSync(inFork.workspace)]).toEqual([false, true])
    await expect(session.send('Hello?')).rejects.toMatchObject({ code: 'session_not_found' })
    expect(await (await harness.open('s')).transcript()).toEqual([])
    await harness.delete('branch')
    await harness.close()
    expect(readFileSync(store, 'latin1')).not.toContain('a-secret-request')
  })

  test('a fork keeps modes, times, links and any name, and passes over pipes and files that come and go', async () => {
    const { session, harness } = await start({ model: reportsTool(), tools: { note: writesNote } })
    const { workspace } = JSON.parse((await session.send('Go')).text)
    const outside = tempFolder()
    writeFileSync(join(outside, 'file'), 'from outside')
    const setUp = `mkfifo pipe; touch -t 200001010000 old; chmod 751 old; ln -s ${outside} link; echo odd > "$(printf 'caf\\351')"; mkdir a; echo in > a/file`
    execFileSync('sh', ['-c', setUp], { cwd: workspace })
    const churn = `const { renameSync: move } = fs; fs.symlinkSync(process.argv[1], 'b'); console.log()
      for (;;) for (const name of 'ab') { move(name, 'swapped'); move('swapped', name) }`
    const job = spawn(process.execPath, ['-e', churn, outside], { cwd: workspace })
    onTestFinished(() => void job.kill())
    await once(job.stdout, 'data')

    for (let round = 0; round < 30; round++) {
      const cwd = JSON.parse((await (await harness.fork('s')).send('Again')).text).workspace
      const look = 'cat caf*; readlink link; find . -type p; find . -type f -exec grep -l outside {} +; true'
      expect(execFileSync('sh', ['-c', look], { cwd, encoding: 'utf8' })).toBe(`odd\n${outside}\n`)
      expect(statSync(join(cwd, 'old'))).toMatchObject({ mode: 0o100751, mtime: new Date(2000, 0, 1) })
    }
    job.kill()
    await once(job, 'exit')
  })

  test('a workspace with a read-only folder is removed too', () => {
    const app = `import { createHarness, defineAgent } from '${new URL('../../dist/index.js', import.meta.url)}'
      const harness = await createHarness({ agent: defineAgent({ model: 'openai/gpt-5' }), store: 'store.db' })
      await harness.open('s')
      const workspace = 'store.db-workspaces/' + crypto.hash('sha256', '"s"').slice(0, 32)
      child_process.execSync('mkdir -p $W/cache/inner; chmod -R a-w $W/cache', { env: { W: workspace } })
      await harness.delete('s')
      await harness.close()`
    const cwd = tempFolder()
    // Root would pass over the modes.
    const asUser = process.getuid() === 0 ? ['setpriv', '--bounding-set=-all', '--inh-caps=-all'] : []
    const imports = "import crypto from 'node:crypto'; import child_process from 'node:child_process'"
    writeFileSync(join(cwd, 'app.mjs'), `${imports}\n${app}`)
    const [program, ...args] = [...asUser, process.execPath, 'app.mjs']
    execFileSync(program, args, { cwd })
    expect(readdirSync(join(cwd, 'store.db-workspaces'))).toEqual([])
  })

  test("the app's own workspace is never removed", async () => {
    const workspace = tempFolder()
    const { session, harness } = await start({ model: reportsTool(), tools: { note: writesNote }, workspace })
    await session.send('Go')
    await harness.delete('s')
    expect(existsSync(join(workspace, 'note'))).toBe(true)
  })

  test('an export imports whole, also as Windows saves it, and a damaged one not at all', async () => {
    const options = {
      model: scriptedModel([filler(900), calls('pay', { n: 1 }), 'Done.']),
      tools: { pay: guarded() },
      compaction: { maxTokens: 1000 },
    }
    const source = await start(options)
    await source.session.send(`a\0\ud83d\u2028 ${filler(100)}`)
    const { approvals } = await source.session.send('Pay')
    const lines = []
    for await (const line of source.harness.export('s')) lines.push(line)

    const { harness } = await start(options)
    await harness.import(`\ufeff${lines.join('').replaceAll('\n', '\r\n').trimEnd()}`, { as: 'copy' })
    const copy = await harness.open('copy')
    expect([await copy.transcript(), await copy.context()]).toEqual([
      await source.session.transcript(),
      await source.session.context(),
    ])
    expect((await copy.approve(approvals[0].callId)).text).toBe('Done.')

    for (const [damaged, cause] of [
      [lines.slice(0, -1), /has \d+ of its \d+ records/],
      [[lines.join('')], /one line of text/],
      [lines.map((line) => Buffer.from(line)), /one line of text/],
      [lines.slice(1), /line 1: expected the header/],
      [lines.with(3, '{"type":"turn.started"'), /line 4/],
      [lines.toSpliced(2, 1), /line 3: expected seq 2/],
      [lines.with(0, lines[0].replace('"turnwise":1', '"turnwise":9')), /Upgrade turnwise/],
    ]) {
      await expect(harness.import(damaged, { as: 'broken' })).rejects.toThrow(cause)
    }
    await expect(harness.import(lines)).rejects.toMatchObject({ code: 'session_exists' })
    await expect(harness.read('broken')).rejects.toMatchObject({ code: 'session_not_found' })
  })
})

describe('idle sessions', () => {
  const opensIn = (harness, id) => () =>
    harness.open(id).then(
      () => true,
      () => false,
    )

  test('one gives up its ownership, keeps its actor, view and events, and loads again with what others added', async () => {
    const store = tempStore()
    const model = scriptedModel([calls('pay', { n: 1 }), 'Paid.', 'Third.'])
    const { session, harness } = await start({ model, tools: { pay: guarded() } }, { store, idleMs: 20 })
    const { actor, view } = session
    const texts = []
    session.events$.subscribe((event) => event.type === 'turn.ended' && texts.push(event.text))
    const { approvals } = await session.send('Go')

    const other = await createHarness({ agent: harness.agent, store })
    await expect.poll(opensIn(other, 's')).toBe(true)
    await (await other.open('s')).approve(approvals[0].callId)
    await expect(session.send('Again')).rejects.toMatchObject({ code: 'session_busy' })
    await other.close()

    expect((await session.send('Again')).text).toBe('Third.')
    expect(
      [session.actor, session.view, await harness.open('s')].map(
        (held, index) => held === [actor, view, session][index],
      ),
    ).toEqual([true, true, true])
    expect(actor.getSnapshot().value.turn).toBe('idle')
    expect(view.getSnapshot().context.messages).toEqual(await session.transcript())
    expect(texts).toEqual(['Third.'])
  })

  test('one that the app has let go of is collected', async () => {
    setFlagsFromString('--expose-gc')
    const { harness } = await start({ model: scriptedModel(['Hi.']) }, { idleMs: 1 })
    const use = async () => {
      const session = await harness.open('left')
      await session.send('Hi')
      return [session, session.actor, session.view].map((held) => new WeakRef(held))
    }
    const held = await use()
    await expect.poll(() => runInNewContext('gc')() ?? held.filter((ref) => ref.deref()).length).toBe(0)
  })
})
