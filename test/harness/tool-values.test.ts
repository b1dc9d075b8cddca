import { calls, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { start, tool } from '../support/agent.ts'

async function resultOf(execute) {
  const model = scriptedModel([calls('act', {}), 'Done.'])
  const { session } = await start({ model, tools: { act: tool(execute) } })
  await session.send('Go')
  const { content, isError } = (await session.transcript())[2]
  return [content, !!isError]
}

test('a result that is not JSON does not make the call an error', async () => {
  const row = { id: 12n }
  expect(await resultOf(() => row)).toEqual(['{ id: 12n }', false])
  row.self = row
  expect(await resultOf(() => row)).toEqual([expect.stringContaining('Circular'), false])
})

test.each([
  [{ message: 'No such row', code: 404 }, 'No such row'],
  [{ status: 404 }, '{"status":404}'],
  [Object.create(null), '{}'],
  [undefined, 'The tool failed, and gave no reason.'],
])('the model is told the cause when a tool throws %j', async (thrown, told) => {
  expect(await resultOf(() => Promise.reject(thrown))).toEqual([told, true])
})
