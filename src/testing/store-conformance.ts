import assert from 'node:assert/strict'
import type { Commit, Store } from '../persistence/store.js'

/** Makes an empty place for sessions, and gives a function that opens one more `Store` on that place. */
export type StoreFactory = () => (() => Store | Promise<Store>) | Promise<() => Store | Promise<Store>>

/** One promise of the `Store` interface. `run` rejects if the store breaks it. */
export interface StoreCheck {
  name: string
  run(): Promise<void>
}

/** The checks that every `Store` must pass, for any test runner: `for (const { name, run } of ...) test(name, run)`. */
export function storeConformance(factory: StoreFactory): StoreCheck[] {
  return Object.entries(CHECKS).map(([name, check]) => ({
    name,
    async run() {
      const openStore = await factory()
      const opened = new Set<Store>()
      const open = async () => {
        const store = await openStore()
        opened.add(store)
        return store
      }
      const close = async (store: Store) => void (opened.delete(store) && (await store.close()))
      try {
        await check(await open(), { open, close })
      } finally {
        await Promise.all([...opened].map(close))
      }
    },
  }))
}

type Check = (
  store: Store,
  place: { open(): Promise<Store>; close(store: Store): Promise<void> },
) => Promise<void>

const session = (id: string, more = {}) => ({ id, agent: 'agent', meta: {}, ...more })
const claim = async (store: Store, id: string, more = {}) => (await store.claim(session(id, more))).epoch
const part = (id: string, epoch: number, seqs: number[], more: Partial<Commit> = {}): Commit => ({
  id,
  epoch,
  status: 'running',
  records: seqs.map((seq) => ({ seq, body: `body ${seq}` })),
  ...more,
})
const codes = async (store: Store, ...parts: Commit[]) =>
  (await store.commit(parts, { sync: true })).map(
    (error) => error && ((error as { code?: string }).code ?? error),
  )
const write = async (store: Store, commit: Commit) =>
  assert.deepEqual(await codes(store, commit), [undefined])
const seqs = async (store: Store, id: string, after = 0, limit = 100) =>
  (await store.records(id, after, limit)).map(({ seq }) => seq)
const listed = async (store: Store, query = {}) => (await store.list(query)).sessions.map(({ id }) => id)

const CHECKS: Record<string, Check> = {
  async 'a claim makes the session, and a later one keeps its meta and parent'(store) {
    const first = await store.claim(session('a', { meta: { user: 1 }, parent: 'p' }))
    const { createdAt, updatedAt, ...info } = first.info
    assert.deepEqual(info, {
      id: 'a',
      agent: 'agent',
      meta: { user: 1 },
      parent: 'p',
      status: 'idle',
      seq: 0,
    })
    assert.ok(Math.abs(createdAt - Date.now()) < 600_000 && updatedAt >= createdAt)
    await store.release('a', first.epoch)
    const second = await store.claim(session('a', { meta: { user: 2 } }))
    assert.deepEqual(second.info, first.info)
    assert.notEqual(second.epoch, first.epoch)
  },

  async 'an unknown session has nothing'(store) {
    const found = [store.info('a'), store.checkpoint('a'), store.find('a', 'key'), store.records('a', 0, 1)]
    assert.deepEqual(await Promise.all(found), [undefined, undefined, undefined, []])
  },

  async "another agent's session is refused"(store) {
    await store.release('a', await claim(store, 'a'))
    await assert.rejects(claim(store, 'a', { agent: 'other' }), { code: 'wrong_agent' })
  },

  async 'a live owner keeps its session, and a closed one does not'(store, { open, close }) {
    const other = await open()
    await claim(store, 'a')
    await assert.rejects(claim(store, 'a'), { code: 'session_busy' })
    await assert.rejects(claim(other, 'a'), { code: 'session_busy' })
    await close(store)
    await claim(other, 'a')
  },

  async 'of claims made at once, one wins'(store, { open }) {
    const stores = [store, store, await open(), await open()]
    const outcomes = await Promise.all(
      stores.map((each) =>
        claim(each, 'a').then(
          () => 'won',
          ({ code }) => code,
        ),
      ),
    )
    assert.deepEqual(outcomes.sort(), ['session_busy', 'session_busy', 'session_busy', 'won'])
  },

  async 'records come back in order, by pages, from a store that is opened later'(store, { open, close }) {
    const epoch = await claim(store, 'a')
    await write(store, part('a', epoch, [1, 2, 3]))
    await write(store, part('a', epoch, [4, 5, 6, 7, 8, 9, 10, 11], { status: 'waiting' }))
    await close(store)
    const later = await open()
    assert.deepEqual(await seqs(later, 'a', 8, 2), [9, 10])
    assert.deepEqual(await seqs(later, 'a', Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER), [])
    assert.equal((await later.records('a', 0, 1))[0]?.body, 'body 1')
    const info = await later.info('a')
    assert.deepEqual([info?.seq, info?.status], [11, 'waiting'])
  },

  async 'repeating a commit doubles nothing'(store) {
    const epoch = await claim(store, 'a')
    for (const batch of [[1, 2], [1, 2], [1, 2, 3], [2]]) await write(store, part('a', epoch, batch))
    assert.deepEqual(await seqs(store, 'a'), [1, 2, 3])
    assert.equal((await store.info('a'))?.seq, 3)
  },

  async 'a former owner can neither write, release nor delete, and fails alone'(store, { open }) {
    const [old, b] = [await claim(store, 'a'), await claim(store, 'b')]
    await store.release('a', old)
    const other = await open()
    const epoch = await claim(other, 'a')
    const stale = part('a', old, [1], { checkpoint: 'stale' })
    assert.deepEqual(await codes(store, stale, part('b', b, [1])), ['session_lost', undefined])
    assert.deepEqual([await seqs(store, 'a'), await seqs(store, 'b')], [[], [1]])
    assert.equal(await store.checkpoint('a'), undefined)
    await store.release('a', old)
    await assert.rejects(store.delete('a', old), { code: 'session_lost' })
    await write(other, part('a', epoch, [1]))
  },

  async 'each commit replaces or removes the snapshot, and a checkpoint stays until the next'(store) {
    const commits = [{ snapshot: 's1', checkpoint: 'c1' }, { snapshot: 's2' }, { checkpoint: 'c2' }, {}]
    const seen: unknown[] = []
    for (const [index, more] of commits.entries()) {
      const { epoch, snapshot } = await store.claim(session('a'))
      seen.push(`${snapshot} ${await store.checkpoint('a')}`)
      await write(store, part('a', epoch, [index + 1], more))
      await store.release('a', epoch)
    }
    assert.deepEqual(seen, ['undefined undefined', 's1 c1', 's2 c1', 'undefined c2'])
  },

  async 'a key finds the latest record of its own session'(store) {
    const records = ['k', 'k', 'K'].map((key, index) => ({ seq: index + 1, body: key, key }))
    await write(store, part('a', await claim(store, 'a'), [], { records }))
    await write(store, part('b', await claim(store, 'b'), [1]))
    assert.equal((await store.find('a', 'k'))?.seq, 2)
    assert.equal(await store.find('b', 'k'), undefined)
  },

  async 'ids, keys and meta may be any text, and a body may be 10 MB'(store) {
    const long = String.fromCharCode(
      ...Array.from({ length: 1024 }, (_, index) => 0x4e00 + ((index * 7919) % 20_000)),
    )
    const ids = ['a', 'A', 'a ', 'a\0', 'a\ud83d', 'a\ud83e', `'"\\%_{,}`, 'NULL', long]
    for (const id of ids) {
      const key = JSON.stringify(id)
      const records = [
        { seq: 1, key, body: id === 'a' ? '"\\é😀'.repeat(1_250_000) : id === 'NULL' ? id : key },
      ]
      await write(store, part(id, await claim(store, id, { meta: { [id]: id } }), [], { records }))
      assert.ok((await store.find(id, key))?.body === records[0]?.body, `the body of ${key} changed`)
      assert.deepEqual((await store.info(id))?.meta, { [id]: id })
      assert.deepEqual(await listed(store, { meta: { [id]: id } }), [id])
    }
    assert.deepEqual(await listed(store), ids.toReversed())
  },

  async 'a list is newest first, by pages, and filters by agent, parent, status and equal meta'(store) {
    await write(store, part('a', await claim(store, 'a', { meta: { user: 1, teams: ['x', 'y'] } }), [1]))
    await claim(store, 'b', { meta: { user: '1' }, parent: 'a' })
    await claim(store, 'c', { meta: { user: 12 }, agent: 'other' })
    const { cursor } = await store.list({ limit: 2 })
    assert.match(cursor ?? '', /^\d{1,15}$/)
    assert.deepEqual(await listed(store, { limit: 2 }), ['c', 'b'])
    assert.deepEqual(await listed(store, { cursor }), ['a'])
    assert.equal((await store.list({ limit: 3 })).cursor, undefined)
    assert.deepEqual(await listed(store, { agent: 'other' }), ['c'])
    assert.deepEqual(await listed(store, { parent: 'a' }), ['b'])
    assert.deepEqual(await listed(store, { status: 'running' }), ['a'])
    assert.deepEqual(await listed(store, { meta: { user: 1 } }), ['a'])
    assert.deepEqual(await listed(store, { meta: { user: 1, teams: ['x'] } }), [])
  },

  async 'a deleted session leaves nothing for the next of its id'(store) {
    const epoch = await claim(store, 'a')
    await write(store, part('a', epoch, [], { records: [{ seq: 1, body: 'b', key: 'k' }], checkpoint: 'c' }))
    await write(store, part('b', await claim(store, 'b'), [1]))
    await store.delete('a', epoch)
    assert.deepEqual(await listed(store), ['b'])
    assert.equal((await store.claim(session('a'))).info.seq, 0)
    assert.deepEqual(await codes(store, part('a', epoch, [2])), ['session_lost'])
    assert.deepEqual([await store.checkpoint('a'), await store.find('a', 'k')], [undefined, undefined])
    assert.deepEqual([await seqs(store, 'a'), await seqs(store, 'b')], [[], [1]])
  },
}
