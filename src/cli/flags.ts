import { type Command, InvalidArgumentError, Option } from 'commander'
import type { Api } from '../models/providers.js'
import type { BackendName } from '../sandbox/options.js'

export interface StoreFlags {
  store?: string
}

export interface AgentFlags extends StoreFlags {
  agent?: string
  model?: string
  baseUrl?: string
  api?: Api
  contextWindow?: number
  maxOutputTokens?: number
  workspace?: string
  sandbox?: 'auto' | BackendName
  network?: boolean
  env?: string[]
  readable?: string[]
  deny?: string[]
  ask?: string[]
}

export interface SessionFlags extends AgentFlags {
  session?: string
  continue?: boolean
}

export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value]

export function wholeNumber(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Give a whole number above zero, such as 8192.')
}

export function portNumber(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw new InvalidArgumentError('Give a port from 0 to 65535.')
}

export const addStoreFlag = (command: Command): Command =>
  command.option('--store <path|url>', 'where sessions are kept (default: .turnwise/sessions.db)')

/** The flags of every command that runs an agent. Each overrides what --agent says. */
export const addAgentFlags = (command: Command): Command =>
  addStoreFlag(command)
    .optionsGroup('Agent:')
    .option('--agent <file|folder>', 'load the agent from this path')
    .option('-m, --model <id>', "provider/id, or the server's own id with --base-url")
    .option('--base-url <url>', 'your own model server; its key is TURNWISE_API_KEY')
    .addOption(new Option('--api <name>', 'the wire protocol').choices(['chat', 'responses', 'anthropic']))
    .option('--context-window <tokens>', "the model's window; needed with --base-url", wholeNumber)
    .option('--max-output-tokens <tokens>', 'the longest reply', wholeNumber)
    .option('--ask <tool>', 'wait for approval before each call of this tool (repeatable)', repeatable)
    .optionsGroup('Sandbox:')
    .option('--workspace <folder>', 'where tools work (default: the current folder)')
    .addOption(
      new Option('--sandbox <backend>', "where commands run; 'host' has no walls").choices([
        'auto',
        'bubblewrap',
        'seatbelt',
        'virtual',
        'host',
      ]),
    )
    .option('--network', 'let commands reach the network')
    .option('--env <NAME[=value]>', 'give commands this variable (repeatable)', repeatable)
    .option('--readable <path>', 'let tools read this outside the workspace (repeatable)', repeatable)
    .option('--deny <path|glob>', 'hide this from tools (repeatable)', repeatable)
    .optionsGroup('Options:')

/** The flags of a command that drives one session. */
export const addSessionFlags = (command: Command): Command =>
  addAgentFlags(command)
    .option('-s, --session <id>', 'the session to go on with, or to make (default: a new one)')
    .addOption(new Option('-c, --continue', 'go on with the session used last').conflicts('session'))
