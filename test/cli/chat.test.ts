import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, fails, gate, says } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { filler, said, tempFolder } from '../support/agent.js'
import { hasProgram } from '../support/programs.js'
import { served, startTurnwise, turnwise } from './command.js'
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

  test('what was typed before a call was shown does not answer it, and comes back', async () => {
    const held = gate()
    const script = [calls('bash', { command: 'touch a' }, { before: held }), 'Done.']
    const { enter, type, shows, cwd } = await chat(script, { args: ['--ask', 'bash'] })

    enter('Go')
    await held.reached
    type('y')
    await shows(/> y$/)
    held.open()
    await shows(/Allow\?$/)
    enter('n')

    await shows(/Done\.[\s\S]*\n> y$/)
    expect(readdirSync(cwd)).toEqual(['.turnwise'])
  })

  test('it goes on after Ctrl-Z and fg', async () => {
    const cwd = tempFolder()
    const { flags } = await served(['Still here.'])
    const { enter, press, shows } = inTerminal(['chat', ...flags], {
      cwd,
      afterwards: 'touch away; fg >/dev/null',
    })
    await shows(IDLE)

    press('C-z')
    await expect.poll(() => readdirSync(cwd)).toContain('away')
    enter('Hello')

    await shows('Still here.')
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

    paste('/help one\n\ttwo\n\nthree')
    await shows(/three$/)
    press('Enter')
    await shows('Got it.')

    expect(model.requests.map(said)).toEqual([['user: /help one\n\ttwo\n\nthree']])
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

test('a turn that waits on a changed model goes on with the printed command, and is not lost without it', async () => {
  const cwd = tempFolder()
  const { flags, model } = await served([calls('bash', { command: 'true' }), 'Done.'])
  const args = ['chat', '--ask', 'bash', '--session', 's', ...flags]

  const first = await turnwise(args, { cwd, input: '/model other\nGo\n' })
  expect(first.code).toBe(3)
  expect(await turnwise(args, { cwd, input: 'y\n' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Give --model other'),
  })
  const printed = /To go on: turnwise (.*)/.exec(first.stdout)[1].split(' ')

  expect(await turnwise(printed, { cwd, input: 'y\n' })).toMatchObject({ code: 0 })
  expect(model.requests.map((request) => request.model)).toEqual(['other', 'other'])
})

test('what happens while a session opens and changes its model is shown', async () => {
  const cwd = tempFolder()
  const { url, model } = await served((_, index) => (index === 0 ? new Promise(() => {}) : 'Done.'))
  const [first, other] = ['first', 'other'].map((id) => ({ id, baseURL: url, contextWindow: 50_000 }))
  writeFileSync(
    join(cwd, 'agent.mjs'),
    `export default ${JSON.stringify({ model: first, models: [first, other] })}`,
  )
  const args = ['chat', '--agent', 'agent.mjs', '--session', 's', '--model', 'first']
  const { child, ended } = startTurnwise(args, { cwd, input: '/model other\nGo\n' })
  await expect.poll(() => model.requests).toHaveLength(1)
  child.kill('SIGKILL')
  await ended

  expect((await turnwise(args, { cwd, input: '' })).stdout).toContain('Resuming an unfinished turn.\nDone.')
})

test('from a pipe, a failed turn gives its exit code', async () => {
  const { flags } = await served([fails({ status: 401 })])
  expect(await turnwise(['chat', ...flags], { input: 'Go\n' })).toMatchObject({ code: 1 })
})
