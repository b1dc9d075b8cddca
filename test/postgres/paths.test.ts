import { defineAgent, openStore } from 'turnwise'
import { playPath, scriptedModel, turnPaths } from 'turnwise/testing'
import { afterAll, beforeAll, test } from 'vitest'
import { describeOnPostgres } from '../support/postgres.js'

const agent = defineAgent({ model: scriptedModel([]), builtins: false })
// Reopening at every commit makes the paths several times slower, so it is left to those who ask.
const crashes = process.env.POSTGRES_CRASH_POINTS === 'true'

describeOnPostgres('every path through the machine, on Postgres', (postgres) => {
  const options = { agent, crashes }
  beforeAll(async () => {
    options.store = await openStore(postgres.newStore())
  })
  afterAll(() => options.store?.close())

  for (const path of turnPaths()) test(path.name, () => playPath(path, options))
})
