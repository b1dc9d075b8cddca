import { calls, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { tool } from '../support/agent.js'
import { collect, startServer, textOf, viewOf } from './support.js'

test('a session that does not exist yet has the same events and view as the local one', async () => {
  const model = scriptedModel([calls('look', { at: 1 }), says(['It is ', 'blue.'])])
  const { client, harness } = await startServer({ model, tools: { look: tool() } })
  const session = client.session('new')
  const events = collect(session)

  expect(await session.send('Look')).toMatchObject({ status: 'completed', text: 'It is blue.' })

  const local = await harness.open('new')
  expect(viewOf(session)).toEqual(viewOf(local))
  expect(events.filter(({ seq }) => seq)).toEqual(await local.records({ limit: 100 }))
  expect(textOf(events)).toBe('It is blue.')
  expect(await session.records()).toEqual(await local.records({ limit: 100 }))
  expect(await session.transcript()).toEqual(await local.transcript())
  expect(await session.context({ at: 2 })).toEqual(await local.context({ at: 2 }))
  expect((await client.list()).sessions).toEqual([await local.info()])
})
