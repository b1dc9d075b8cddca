// `disk` is a small file system that only this process sees.
import assert from 'node:assert/strict'
import { appendFileSync, cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { seeded } from '../random.js'
import { openApp } from './app.js'

const { disk, fills, ...job } = JSON.parse(process.argv[2])
const random = seeded(job.seed, 'disk')
const ballast = join(disk, 'ballast')
const open = (life) => openApp({ ...job, life, store: join(disk, 'sessions.db') })

function fill() {
  const block = Buffer.alloc(2 ** 20)
  assert.throws(() => {
    for (;;) appendFileSync(ballast, block)
  }, /ENOSPC/)
}

function expectClear(error) {
  assert.equal(error.code, 'store_failed', error.stack)
  assert.match(error.message, /free space/)
  console.log(JSON.stringify(error.message.replace(disk, '')))
}

/** Talks until the session refuses. The store's files may have room left in them when the disk has none. */
async function talkUntilRefused(app, session) {
  const failed = new Promise((resolve) =>
    session.events$.subscribe((event) => event.type === 'store.failed' && resolve()),
  )
  try {
    for (;;) {
      await app.talk(session)
      await Promise.race([app.settle(session), failed])
    }
  } catch (error) {
    expectClear(error)
  }
}

/** Input is refused until the journal's next retry. */
async function recover(app) {
  for (;;) {
    try {
      return await app.converse(1)
    } catch (error) {
      expectClear(error)
      await sleep(100)
    }
  }
}

for (let round = 0; round < fills; round++) {
  let app = await open(`${round}`)
  const refused = Promise.all(app.sessions.map((session) => talkUntilRefused(app, session)))
  await sleep(random.below(200))
  fill()
  await refused

  // Every other time, the app restarts while the disk is still full.
  if (round % 2 === 1) {
    await app.close()
    app = await open(`${round}a`).catch(expectClear)
  }
  rmSync(ballast)
  app ??= await open(`${round}b`)
  await recover(app)
  await app.close()
}
cpSync(disk, job.folder, { recursive: true })
