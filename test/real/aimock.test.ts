import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { LLMock } from '@copilotkit/aimock'
import { expect, onTestFinished, test } from 'vitest'
import { turnwise } from '../cli/command.js'
import { tempFolder } from '../support/agent.js'

const calling = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }] })

/** Each step answers only if the result before it came back as it should. */
const FIXTURES = [
  { match: { toolResultContains: 'HELLO, WORLD' }, response: { content: 'The greeting is mended.' } },
  {
    match: { toolResultContains: 'Replaced' },
    response: calling('bash', { command: 'tr a-z A-Z < greeting.txt' }),
  },
  {
    match: { toolResultContains: 'helo, world' },
    response: calling('edit_file', { path: 'greeting.txt', old_string: 'helo', new_string: 'hello' }),
  },
  {
    match: { userMessage: 'Mend the greeting', hasToolResult: false },
    response: calling('read_file', { path: 'greeting.txt' }),
  },
]

test.for(['chat', 'responses', 'anthropic'])(
  'a task with tool calls runs against aimock over %s',
  async (api) => {
    const mock = new LLMock({ host: '127.0.0.1', port: 0, chunkSize: 7 }).addFixtures(FIXTURES)
    await mock.start()
    onTestFinished(() => mock.stop())
    const cwd = tempFolder()
    writeFileSync(join(cwd, 'greeting.txt'), 'helo, world\n')
    const flags = [
      '--model',
      'mock',
      '--base-url',
      `${mock.url}/v1`,
      '--api',
      api,
      '--context-window',
      '100000',
    ]

    const result = await turnwise(['run', 'Mend the greeting', ...flags], { cwd })

    expect(result).toMatchObject({ code: 0, stdout: 'The greeting is mended.\n' })
    expect(readFileSync(join(cwd, 'greeting.txt'), 'utf8')).toBe('hello, world\n')
    expect(mock.getRequests()).toHaveLength(4)
  },
)
