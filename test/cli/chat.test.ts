import { readdirSync } from 'node:fs'
import { calls, fails, gate, says } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { filler, said, tempFolder } from '../support/agent.js'
import { hasProgram } from '../support/programs.js'
import { served, turnwise } from './command.js'
import { inTerminal } from './terminal.js'

const IDLE = /context .* · scripted\n>$/

describe.skipIf(!hasProgram('tmux'))('in a real terminal', () => {
  async function chat(script, { args = [], cwd = tempFolder() } = {}) {
    const { flags, model } = await served(script)
    const terminal = inTerminal(['chat', '--session', 's', ...flags, ...args], { cwd })
    await terminal.shows(IDLE)
    return { ...terminal, model, flags, cwd }
  }

  test('a reply streams above what is being typed, and a line sent meanwhile steers the turn', async () => {
    const held = gate()
    const prose = 'A sentence that is long enough to need wrapping between its words. '.repeat(2)
    const { enter, type, press, shows, screen, model } = await chat([
      says(prose.split(/(?<= )/), { during: held }),
      'Steered.',
    ])

    enter('Hello')
    await shows(/Writing/)
    type('and be brief')
    await shows(/words\. A sentence\nthat is .* words\.\n\n. Writing.*Ctrl-C cancels\n> and be brief$/)
    press('Enter')
    await shows('1 waiting to join')
    held.open()

    await shows(
      /↳ and be brief\nSteered\.\n\ncontext [\d.]+k of 200k \(\d%\) · [\d.]+k tokens used · scripted\n>$/,
    )
    expect(said(model.requests[1]).at(-1)).toBe('user: and be brief')
    expect(screen().match(/context |Writing/g)).toHaveLength(1)
    expect(screen().match(/A sentence/g)).toHaveLength(2)
  })

  test('each waiting call is shown and answered in turn', async () => {
    const touch = (name) => ['bash', { command: `touch ${name}` }]
    const { enter, shows, model, cwd } = await chat([calls([touch('a'), touch('b')]), 'Done.'], {
      args: ['--ask', 'bash'],
    })

    enter('Go')
    await shows(/command: "touch a"\n\n.*\nAllow\?$/)
    enter('yes, but not a')
    await shows(/command: "touch b"[\s\S]*\nAllow\?$/)
    enter('y')
    await shows('Done.')

    expect(readdirSync(cwd)).toEqual(['.turnwise', 'b'])
    expect(said(model.requests[1]).at(-2)).toContain('yes, but not a')
  })

  test('Ctrl-C cancels a running tool, a failed turn says why, and the chat goes on until Ctrl-D', async () => {
    const refusal = fails({ status: 401, body: { error: { message: 'No such key' } } })
    const { enter, press, shows } = await chat([
      calls('bash', { command: 'sleep 100' }),
      refusal,
      'Still here.',
    ])

    enter('Go')
    await shows('Running bash')
    press('C-c')
    await shows(/Cancelled\.\n\ncontext .* · scripted\n>$/)
    enter('Again')
    await shows('No such key')
    enter('Once more')
    await shows('Still here.')
    press('C-d')

    await shows(/Still here\.\nTo go on: turnwise chat [^>]*\[exit 0\]$/)
  })

  test('escape codes do nothing to the terminal, even when split between deltas', async () => {
    const reply = says(['Before \x1b]2;owned\x07\x1b', ']2;owned\x07\x1b', '[2J\x1b[H after'])
    const { enter, shows, title } = await chat([
      calls('bash', { command: "printf '\\033]2;owned\\007'" }),
      reply,
    ])

    enter('Go')

    await shows(/> Go\n[\s\S]*Before .* after/)
    expect(title()).not.toContain('owned')
  })

  test('a paste of several lines is one message', async () => {
    const { paste, press, shows, model } = await chat(['Got it.'])

    paste('one\n\ttwo\n\nthree')
    await shows(/three$/)
    press('Enter')
    await shows('Got it.')

    expect(model.requests.map(said)).toEqual([['user: one\n\ttwo\n\nthree']])
  })

  test('leaving in mid-turn loses nothing: the next chat finishes it', async () => {
    const held = gate()
    const { enter, shows, flags, cwd } = await chat([says('Half', { during: held }), 'Whole.'])
    enter('Go')
    await shows('Half')
    enter('/exit')
    await shows('[exit 0]')

    await inTerminal(['chat', '--continue', ...flags], { cwd }).shows(
      /> Go\nResuming an unfinished turn\.\nWhole\./,
    )
  })

  test('run streams its reply once, under a spinner that leaves no trace', async () => {
    const held = gate()
    const { flags } = await served([says(['Hel', 'lo'], { before: held })])
    const { shows } = inTerminal(['run', 'Hi', ...flags])

    await shows('Thinking')
    held.open()

    await shows(/^Hello\nSession \w+ · .*\n\[exit 0\]$/)
  })

  test("Ctrl-C on run's terminal cancels a running tool", async () => {
    const { flags } = await served([calls('bash', { command: 'sleep 100' })])
    const { shows, press } = inTerminal(['run', 'Hi', ...flags])

    await shows(/Sandbox: [\s\S]*Running bash/)
    press('C-c')

    await shows(/cancelled[\s\S]*\nCancelled\.\n\[exit 130\]$/)
  })
})

test('/compact, /model and /fork change what the model gets', async () => {
  const cwd = tempFolder()
  const { flags, model } = await served(['One.', 'Two.', 'Three.', 'Four.'])
  const lines = [
    filler(10_000),
    'Second',
    '/model other',
    '/fork copy',
    '/compact',
    '/nonsense',
    '/etc/hosts is what?',
  ]

  const { code, stdout } = await turnwise(['chat', '--session', 's', ...flags], {
    cwd,
    input: lines.join('\r\n'),
  })

  expect(code).toBe(0)
  expect(stdout).toMatch(/One\.\nTwo\.\n[\s\S]*Compacted the context[\s\S]*no command \/nonsense.*\nThree\./)
  expect(model.turnRequests[2].model).toBe('other')
  expect(said(model.turnRequests[2])).toEqual([
    expect.stringContaining('Summary 1'),
    'user: Second',
    'assistant: Two.',
    'user: /etc/hosts is what?',
  ])
  expect((await turnwise(['show', 's'], { cwd })).stdout).not.toContain('Three.')

  await turnwise(['run', 'Back', '--session', 'copy', ...flags], { cwd })
  expect(model.turnRequests[3].model).toBe('scripted')
})
