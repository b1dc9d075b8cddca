import { createRequire } from 'node:module'
import { Command } from 'commander'
import { EXIT } from './failure.js'
import { addAgentFlags, portNumber, repeatable } from './flags.js'
import { terminalText } from './terminal-text.js'

const { version } = createRequire(import.meta.url)('../package.json')

/** Each command imports its code when it runs, so that none pays for another's. */
export const program = new Command('turnwise')
  .description('Run an LLM agent whose sessions survive crashes and outlast its context window.')
  .version(version)
  .configureOutput({ outputError: (message, write) => write(terminalText(message)) })
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.completed : EXIT.misuse))

addAgentFlags(program.command('run'))
  .description('run one turn; with no prompt, resume an unfinished one')
  .argument('[prompt...]', 'what to ask; text on stdin is added to it')
  .option('-s, --session <id>', 'the session to go on with, or to make')
  .action(async (words, flags) => (await import('./run.js')).run(words, flags))

addAgentFlags(program.command('serve'))
  .description('serve sessions over HTTP; the bearer token is TURNWISE_TOKEN, or a random one')
  .option('--host <address>', 'where to listen', '127.0.0.1')
  .option('--port <number>', '0 picks a free one', portNumber, 7380)
  .option('--cors <origin>', 'let pages of this origin call (repeatable)', repeatable)
  .action(async (flags) => (await import('./serve.js')).serveCommand(flags))
