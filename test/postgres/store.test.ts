import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { inspect, promisify } from 'node:util'
import { createHarness, defineAgent, openStore } from 'turnwise'
import { calls, gate, says, scriptedModel, storeConformance } from 'turnwise/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { said, start, tempStore, tool } from '../support/agent.js'
import { describeOnPostgres, PASSWORD, sql } from '../support/postgres.js'

const conforms = (newStore) => {
  const checks = storeConformance(() => {
    const location = newStore()
    return () => openStore(location)
  })
  for (const { name, run } of checks) test(name, run)
}

describe('SQLite conforms', () => conforms(tempStore))

test('the conformance suite fails a store that checks no epoch', async () => {
  const checks = storeConformance(() => {
    const path = tempStore()
    return async () => {
      const store = await openStore(path)
      const commit = store.commit.bind(store)
      store.commit = async (...args) => (await commit(...args)).map(() => undefined)
      return store
    }
  })
  await expect(checks.find(({ name }) => name.startsWith('a former owner')).run()).rejects.toThrow(
    'session_lost',
  )
})

describeOnPostgres('the Postgres store', (postgres) => {
  describe('conforms', () => conforms(() => postgres.newStore()))

  test('several processes may start at once on an empty database', async () => {
    const store = postgres.newStore()
    const stores = await Promise.all(Array.from({ length: 8 }, () => openStore(store)))
    await Promise.all(stores.map((opened) => opened.close()))
    expect(await sql(store, 'TABLE turnwise_format')).toEqual([{ version: 1 }])
  })

  test('a newer format, a schema of other tables and a narrow encoding are refused untouched', async () => {
    const store = postgres.newStore()
    await (await openStore(store)).close()
    await sql(store, 'UPDATE turnwise_format SET version = 99')
    await expect(openStore(store)).rejects.toMatchObject({ code: 'store_too_new' })
    expect(await sql(store, 'TABLE turnwise_format')).toEqual([{ version: 99 }])
    await sql(store, 'DROP TABLE turnwise_format')
    await expect(openStore(store)).rejects.toMatchObject({ code: 'store_invalid' })
    await sql(store, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    await expect(openStore(postgres.url.replace(/postgres$/, 'latin'))).rejects.toThrow('Use a UTF8 database')
  })

  test('no error shows the password', async () => {
    const { url } = postgres
    const cases = [
      [url.replace(PASSWORD, `${PASSWORD}x`), 'password authentication failed'],
      [`${url}_absent`, 'does not exist'],
      [`${url}?schema=a;b`, 'schema must be'],
      ...['/', '#', '?'].map((mark) => [url.replace(PASSWORD, `1${mark}${PASSWORD}`), 'percent-encode']),
      [url.replace('postgres:', 'mysql:'), 'cannot be a mysql'],
    ]
    for (const [location, cause] of cases) {
      const error = await openStore(location).catch((thrown) => thrown)
      expect(error.message).toContain(cause)
      expect(inspect(error, { depth: 9, showHidden: true })).not.toContain(PASSWORD)
    }
  })

  test('a live process keeps its session, and a killed one is replaced with no lease to wait out', async () => {
    const store = postgres.newStore()
    const code = `import { openStore } from 'turnwise'
      await (await openStore(process.argv[1])).claim({ id: 's', agent: 'default', meta: {} })
      console.log('claimed')
      process.stdin.resume()`
    const child = spawn(process.execPath, ['--input-type=module', '-e', code, store])
    onTestFinished(() => void child.kill('SIGKILL'))
    await once(child.stdout, 'data')
    const harness = await createHarness({ agent: defineAgent({ model: scriptedModel(['Hi']) }), store })
    onTestFinished(() => harness.close())
    await expect(harness.open('s')).rejects.toMatchObject({ code: 'session_busy' })
    child.kill('SIGKILL')
    await once(child, 'exit')
    await expect.poll(() => harness.open('s'), { timeout: 3000 }).toBeDefined()
  })

  test('a script ends by itself, whether or not it closes its store', async () => {
    for (const ending of ['await store.close()', '']) {
      const code = `const store = await (await import('turnwise')).openStore(process.argv[1])
        await store.claim({ id: 's', agent: 'default', meta: {} })
        ${ending}
        console.log('done')`
      const args = ['--input-type=module', '-e', code, postgres.newStore()]
      expect((await promisify(execFile)(process.execPath, args)).stdout).toBe('done\n')
    }
  })

  test('a turn outlasts a crash of the server, and its owner takes its lock again', async () => {
    const store = postgres.newStore()
    const reply = gate()
    const act = tool()
    const model = scriptedModel([calls('act', {}, { before: reply }), says('Done')])
    const { session, events } = await start({ model, tools: { act } }, { store })
    const result = session.send('Go')
    await reply.reached
    await postgres.crash()
    reply.open()
    await expect.poll(() => events.some(({ type }) => type === 'store.failed')).toBe(true)
    expect(act.runs).toHaveLength(0)
    await postgres.start()
    expect(await result).toMatchObject({ status: 'completed', text: 'Done' })
    expect(act.runs).toHaveLength(1)
    await expect.poll(() => sql(store, "SELECT FROM pg_locks WHERE locktype = 'advisory'")).toHaveLength(1)
    await expect(start({ model }, { store })).rejects.toMatchObject({ code: 'session_busy' })
  })

  test('a part that the database refuses fails alone, and a log that went back in time gets no gap', async () => {
    const location = postgres.newStore()
    const store = await openStore(location)
    onTestFinished(() => store.close())
    await sql(location, "ALTER TABLE records ADD CHECK (body <> 'bad')")
    const part = async (id, seq) => {
      const { epoch } = await store.claim({ id, agent: 'a', meta: {} })
      return { id, epoch, status: 'idle', records: [{ seq, body: id }] }
    }
    const errors = await store.commit([await part('bad', 1), await part('good', 1), await part('gap', 2)], {})
    expect(errors.map((error) => error?.code)).toEqual(['store_failed', undefined, 'session_lost'])
  })

  test('export and import move a session from SQLite, with NUL, a lone surrogate and 10 MB unchanged', async () => {
    const text = `a\0b\ud83d${'x'.repeat(10 * 2 ** 20)}`
    const model = scriptedModel(['c\0d', 'Again'], { contextWindow: 50_000_000 })
    const from = await start({ model }, { store: tempStore() })
    await from.session.send(text)
    const { harness } = await start({ model }, { store: postgres.newStore() })
    const moved = await harness.open(await harness.import(from.harness.export('s'), { as: 'moved' }))
    const [question, answer] = await moved.transcript()
    expect(question.content === text).toBe(true)
    expect(answer).toEqual((await from.session.transcript())[1])
    await moved.send('More')
    expect(said(model.requests[1]).slice(1)).toEqual(['assistant: c\0d', 'user: More'])
  })
})
