import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { tempFolder } from '../support/agent.js'
import { CLI, cleanEnv } from './command.js'

/** Runs the command in a terminal of 80 columns: a tmux server of the test's own. `afterwards` gets job control. */
export function inTerminal(args, { cwd = tempFolder(), afterwards = '' } = {}) {
  const socket = join(tempFolder(), 'tmux')
  const options = { cwd, env: { ...cleanEnv(), NO_COLOR: '' }, encoding: 'utf8' }
  const tmux = (...words) => execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...words], options)
  const shell = [
    'sh',
    afterwards ? '-mc' : '-c',
    `trap : INT; "$@"; ${afterwards}\necho "[exit $?]"; cat`,
    'sh',
  ]
  tmux('new-session', '-d', '-x', '80', '-y', '24', ...shell, process.execPath, CLI, ...args)
  onTestFinished(() => void tmux('kill-server'))
  const screen = () => tmux('capture-pane', '-p', '-S', '-').trimEnd()
  const press = (key) => tmux('send-keys', key)
  const type = (text) => tmux('send-keys', '-l', text)
  return {
    screen,
    press,
    type,
    title: () => tmux('display-message', '-p', '#{pane_title}'),
    shows: (text) => expect.poll(screen, { interval: 50 }).toMatch(text),
    enter(text) {
      type(text)
      press('Enter')
    },
    paste(text) {
      tmux('set-buffer', text)
      tmux('paste-buffer', '-p')
    },
  }
}
