import { createRequire } from 'node:module'
import { Command, Option } from 'commander'
import { EXIT } from './failure.js'
import { addAgentFlags, addSessionFlags, addStoreFlag, portNumber, repeatable, wholeNumber } from './flags.js'
import { terminalText } from './terminal-text.js'

const { version } = createRequire(import.meta.url)('../package.json')

/** Each command imports its code when it runs, so that none pays for another's. */
export const program = new Command('turnwise')
  .description('Run an LLM agent whose sessions survive crashes and outlast its context window.')
  .version(version)
  .configureOutput({ outputError: (message, write) => write(terminalText(message)) })
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.completed : EXIT.misuse))

addSessionFlags(program.command('run'))
  .description('run one turn; with no prompt, resume an unfinished one')
  .argument('[prompt...]', 'what to ask; piped text is added to it')
  .option('--approve <callId|all>', 'approve a waiting call (repeatable)', repeatable)
  .option('--deny-call <callId|all>', 'deny a waiting call (repeatable)', repeatable)
  .option('--reason <text>', 'what the model is told of a denied call')
  .option('--json', 'print one event a line, instead of the answer')
  .option('-q, --quiet', 'print no progress')
  .option('--states', "print the machine's states as they pass")
  .action(async (words, flags) => (await import('./run/run.js')).run(words, flags))

addSessionFlags(program.command('chat'))
  .description('talk with the agent in the terminal')
  .action(async (flags) => (await import('./chat/chat.js')).chat(flags))

addAgentFlags(program.command('serve'))
  .description('serve sessions over HTTP; the bearer token is TURNWISE_TOKEN, or a random one')
  .option('--host <address>', 'where to listen', '127.0.0.1')
  .option('--port <number>', '0 picks a free one', portNumber, 7380)
  .option('--cors <origin>', 'let pages of this origin call (repeatable)', repeatable)
  .option(
    '--concurrency <n>',
    'with a postgres:// store: sessions that this node runs at once (default: 100)',
    (text) => (text === '0' ? 0 : wholeNumber(text)),
  )
  .action(async (flags) => (await import('./serve.js')).serveCommand(flags))

addAgentFlags(program.command('dev'))
  .description('watch sessions in the visualizer; with no model, it plays a scripted tour')
  .option('--port <number>', 'where to listen, on loopback (default: a free port)', portNumber)
  .option('--stately', "also feed Stately's inspector, with no conversation text")
  .addOption(
    new Option('--stately-content', "the same, with the conversation's text").implies({ stately: true }),
  )
  .action(async (flags) => (await import('./dev/dev.js')).dev(flags))

program
  .command('machine')
  .description('print the turn machine, as source that the Stately editor imports')
  .addOption(
    new Option('--format <name>', 'what to print').choices(['source', 'json', 'mermaid']).default('source'),
  )
  .action(async (flags) => (await import('./machine/machine.js')).printMachine(flags))

program
  .command('init')
  .description('write a new agent: instructions, a tool, a skill and a test')
  .argument('[folder]', 'where to write it', '.')
  .option('-m, --model <id>', 'the model to set in agent.ts, as provider/id')
  .action(async (folder, flags) => (await import('./init/init.js')).init(folder, flags))

program
  .command('demo')
  .description('take an offline tour, with a scripted model')
  .action(async () => (await import('./demo/demo.js')).demo())

addStoreFlag(program.command('sessions'))
  .description('list the stored sessions, newest first')
  .option('--limit <count>', 'how many to list', wholeNumber, 50)
  .option('--json', 'print one session a line')
  .action(async (flags) => (await import('./stored/list.js')).listSessions(flags))

addStoreFlag(program.command('show'))
  .description("print a session's whole conversation")
  .argument('<id>', 'the session')
  .option('--full', 'print tool results whole')
  .option('--json', 'print one stored event a line')
  .action(async (id, flags) => (await import('./stored/show.js')).show(id, flags))

addStoreFlag(program.command('export'))
  .description('print a session as JSON Lines')
  .argument('<id>', 'the session')
  .action(async (id, flags) => (await import('./stored/manage.js')).exportSession(id, flags))

addStoreFlag(program.command('import'))
  .description('store an exported session')
  .argument('<file>', 'the export, or - for stdin')
  .option('--as <id>', 'store it under another id')
  .action(async (file, flags) => (await import('./stored/manage.js')).importSession(file, flags))

addStoreFlag(program.command('fork'))
  .description('branch a session after an ended turn')
  .argument('<id>', 'the session')
  .option('--at <seq>', 'a record of that turn (default: the latest turn)', wholeNumber)
  .option('--as <id>', "the new session's id")
  .action(async (id, flags) => (await import('./stored/manage.js')).forkSession(id, flags))

addStoreFlag(program.command('delete'))
  .description('remove a session for good')
  .argument('<id>', 'the session')
  .action(async (id, flags) => (await import('./stored/manage.js')).deleteSession(id, flags))
