import { defineAgent, openStore } from 'turnwise'
import { playPath, scriptedModel, turnPaths } from 'turnwise/testing'
import { afterAll, beforeAll, test } from 'vitest'
import { describeOnPostgres } from '../support/postgres.js'

const agent = defineAgent({ model: scriptedModel([]), builtins: false })

describeOnPostgres('every path through the machine, on Postgres', (postgres) => {
  let store
  beforeAll(async () => {
    store = await openStore(postgres.newStore())
  })
  afterAll(() => store?.close())

  // Reopening at every commit makes the paths several times slower, so it is left to those who ask.
  const crashes = process.env.POSTGRES_CRASH_POINTS === 'true'
  for (const path of turnPaths()) test(path.name, () => playPath(path, { agent, store, crashes }))
})
