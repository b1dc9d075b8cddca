import { modelKey } from '../../conversation/model-ref.js'
import { misuse } from '../failure.js'
import { wholeNumber } from '../flags.js'
import { modelFromFlags } from '../model-from-flags.js'
import { newSessionId } from '../open-session.js'
import { shellWord } from '../terminal-text.js'
import type { Conversation } from './conversation.js'

interface ChatCommand {
  usage: string
  help: string
  run(chat: Conversation, words: string[]): unknown
}

const NO_MODEL_SETTINGS = { api: undefined, contextWindow: undefined, maxOutputTokens: undefined }

const KEYS = `
Type while the agent works to steer it. Ctrl-C cancels the turn, and Ctrl-D leaves.
End a line with \\ to add another.`

export const COMMANDS: Record<string, ChatCommand> = {
  '/compact': {
    usage: '',
    help: 'summarize the older part of the conversation',
    async run({ session, screen, view }) {
      if (view.status === 'idle') return session.compact()
      await session.compactNext()
      screen.line('The context will be compacted before the next model call.', 'dim')
    },
  },
  '/model': {
    usage: '[id] [window]',
    help: 'show the model, or change it from the next turn on',
    async run(chat, [id, window]) {
      const { session, screen, flags, harness } = chat
      const { model, models, options } = harness.agent
      if (id === undefined) {
        const known = [model, ...models].map(({ ref }) => ref.id).join(', ')
        const current = modelKey((await session.state()).model)
        return screen.line(
          `The model is ${current}. Change it with /model and one of ${known}, or any other id.`,
        )
      }
      // The settings that flags gave belong to the first model, or to its server.
      const inherited = flags.baseUrl === undefined ? NO_MODEL_SETTINGS : flags
      const contextWindow = window === undefined ? inherited.contextWindow : wholeNumber(window)
      const changed = { ...flags, ...inherited, model: id, contextWindow }
      await chat.setModel(modelFromFlags(changed, options))
      chat.flags = changed
      screen.line(`The next turn uses ${id}.`, 'dim')
    },
  },
  '/fork': {
    usage: '[id]',
    help: 'go on in a copy of this session; files are shared, not copied',
    async run(chat, words) {
      if (chat.view.status !== 'idle') throw misuse('A turn is under way. Let it end, or press Ctrl-C.')
      const { id } = chat.session
      await chat.fork(words.join(' ') || newSessionId())
      chat.screen.line(
        `This is now session ${shellWord(chat.session.id)}. ${shellWord(id)} stays as it was.`,
        'dim',
      )
    },
  },
  '/help': {
    usage: '',
    help: 'show this',
    run({ screen }) {
      const lines = Object.entries(COMMANDS).map(
        ([name, { usage, help }]) => `${name} ${usage}`.padEnd(22) + help,
      )
      screen.line(lines.join('\n') + KEYS)
    },
  },
  '/exit': {
    usage: '',
    help: 'leave; an unfinished turn can be resumed',
    run: (chat) => chat.leave(),
  },
}

/** Runs a line that is a command, and says whether it was one. A path such as /etc/hosts is not, nor are several lines. */
export async function runCommand(chat: Conversation, line: string): Promise<boolean> {
  const [name = '', ...words] = line.trim().split(/\s+/)
  if (!/^\/[a-z]+$/i.test(name) || !line.startsWith('/') || line.trim().includes('\n')) return false
  const command = COMMANDS[name.toLowerCase()]
  if (!command)
    throw misuse(`There is no command ${name}. See /help, or start with a space to send it as text.`)
  await command.run(chat, words)
  return true
}
