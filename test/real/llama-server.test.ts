import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { jsonLines, turnwise } from '../cli/command.js'
import { start, tempFolder } from '../support/agent.js'
import { hasProgram } from '../support/programs.js'

const WINDOW = 8192
/** Random weights never end a reply by themselves. */
const GRAMMAR = 'root ::= [a-z]{5} " " [a-z]{5} "."'
const REPLY = /^[a-z]{5} [a-z]{5}\.$/

describe.skipIf(!hasProgram('llama-server'))('a real llama-server', () => {
  let url = ''

  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), 'turnwise-llama-'))
    const model = join(folder, 'tiny.gguf')
    execFileSync(process.execPath, ['scripts/tiny-model.js', model])
    const size = ['--ctx-size', `${WINDOW}`, '--parallel', '1', '--threads', '1']
    const server = spawn('llama-server', [
      '-m',
      model,
      '--host',
      '127.0.0.1',
      '--port',
      '0',
      '--grammar',
      GRAMMAR,
      ...size,
    ])
    const exited = once(server, 'exit')
    let log = ''
    url = await new Promise((resolve, reject) => {
      exited.then(() => reject(new Error(`llama-server ended:\n${log}`)), reject)
      for (const stream of [server.stdout, server.stderr]) {
        stream.on('data', (text) => {
          log += text
          const address = /listening on (http:\S+)\s/.exec(log)?.[1]
          if (address) resolve(address)
        })
      }
    })
    return async () => {
      server.kill('SIGKILL')
      await exited
      rmSync(folder, { recursive: true })
    }
  })

  /** Each call is a new process, which reopens the session. */
  function session(contextWindow) {
    const cwd = tempFolder()
    const flags = [
      '-m',
      'tiny',
      '--base-url',
      `${url}/v1`,
      '--context-window',
      `${contextWindow}`,
      '-s',
      's',
      '--json',
    ]
    return async (prompt, ...more) => {
      const { code, stdout, stderr } = await turnwise(['run', prompt, ...flags, ...more], { cwd })
      const events = jsonLines(stdout)
      const all = (type) => events.filter((event) => event.type === type)
      return { code, stderr, all, ending: all('turn.ended')[0] }
    }
  }

  test('several turns stream, usage is read, and the session reopens', async () => {
    const run = session(WINDOW)
    const turns = [await run('one'), await run('two'), await run('six')]

    for (const { code, all, ending } of turns) {
      expect({ code, text: ending.text }).toEqual({ code: 0, text: expect.stringMatching(REPLY) })
      expect(all('text.delta').length).toBeGreaterThan(5)
      expect(all('text.delta').reduce((text, delta) => text + delta.text, '')).toBe(ending.text)
      // A token is a character here, and one more ends the reply.
      expect(ending.usage.outputTokens).toBe(ending.text.length + 1)
    }
    const [first, second, third] = turns.map(({ ending }) => ending.usage)
    const exchange = 'hello world.\nuser: two\nassistant: '.length
    expect([second.inputTokens - first.inputTokens, third.inputTokens - second.inputTokens]).toEqual([
      exchange,
      exchange,
    ])
    // The server's cache answers for the history only if the reopened session sent the same text.
    expect(third.cachedTokens).toBeGreaterThanOrEqual(second.inputTokens)
  })

  test('with a window that is set too high, the turn recovers from the overflow', async () => {
    const run = session(100_000)
    const long = (word) => `${word} `.repeat(WINDOW / 11)
    await run(long('one'))
    await run(long('two'))

    const { code, all, ending } = await run(long('six'))

    expect(all('reply.discarded')[0].error).toMatchObject({ code: 'context_overflow', window: WINDOW })
    const [compaction] = all('compaction.ended')
    expect(compaction).toMatchObject({ reason: 'overflow', plan: { summary: expect.stringMatching(REPLY) } })
    expect(compaction.error).toBeUndefined()
    expect({ code, text: ending.text }).toEqual({ code: 0, text: expect.stringMatching(REPLY) })
    expect((await run('next')).code).toBe(0)
  })

  test.for(['responses', 'anthropic'])('on the %s protocol, turns go on through an overflow', async (api) => {
    const { session, events } = await start({
      model: { id: 'tiny', api, baseURL: `${url}/v1`, contextWindow: 100_000 },
    })

    for (const word of ['one ', 'two ', 'six ']) {
      const { text, usage } = await session.send(word.repeat(WINDOW / 11))
      expect(text).toMatch(REPLY)
      expect(usage.inputTokens).toBeGreaterThan(WINDOW / 3)
    }

    expect(events.filter(({ type }) => type === 'compaction.ended')).toMatchObject([{ reason: 'overflow' }])
  })

  test('a reply that keeps ending by the output limit is asked to go on twice, and then fails the turn', async () => {
    const { code, all, stderr } = await session(WINDOW)('one', '--max-output-tokens', '3')

    expect(all('reply.ended').map(({ cutOff }) => cutOff)).toEqual([true, true, true])
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^error: .*output/) })
  })
})
