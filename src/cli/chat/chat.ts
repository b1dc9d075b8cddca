import type { SessionEvent } from '../../conversation/events.js'
import { textOf } from '../../conversation/messages.js'
import { agentFromFlags } from '../agent-from-flags.js'
import { EXIT } from '../failure.js'
import type { SessionFlags } from '../flags.js'
import { announceSandbox, harnessFromFlags } from '../harness-from-flags.js'
import { chooseSession, openSession } from '../open-session.js'
import { sameCommand } from '../same-command.js'
import { Stopper } from '../stopper.js'
import { shellWord, terminalLine } from '../terminal-text.js'
import { COMMANDS, runCommand } from './commands.js'
import { Conversation } from './conversation.js'
import { Screen } from './screen.js'

/** A conversation in the terminal. From a pipe, each line waits for the answer to the one before. */
export async function chat(flags: SessionFlags): Promise<void> {
  const agent = await agentFromFlags(flags)
  const onSandbox = announceSandbox((line) => screen.line(line, 'dim'))
  const harness = await harnessFromFlags(flags, { agent, onSandbox })
  const screen = new Screen(Object.keys(COMMANDS))
  const stopper = new Stopper(harness, screen)
  const conversation = new Conversation(harness, screen, flags)
  conversation.leave = () => stopper.stop(EXIT.completed)

  await stopper.exitAfter(async () => {
    const id = await chooseSession(harness, flags)
    const missed: SessionEvent[] = []
    const opening = harness.events$.subscribe((event) => event.sessionId === id && missed.push(event))
    const session = await openSession(harness, id, flags, (line) => screen.line(line, 'dim'))
    conversation.session = session
    stopper.resumeCommand = () =>
      conversation.view.seq > 0 ? sameCommand('chat', conversation.flags, conversation.session.id) : undefined
    greet(conversation)
    opening.unsubscribe()
    await conversation.follow(session, missed)
    handleCtrlC(conversation)
    for await (const { text } of screen.messages) {
      const handling = handle(conversation, text).catch((error) => conversation.complain(error))
      if (!screen.isInteractive) await handling.then(() => conversation.session.settled())
    }
    if (screen.isInteractive) return stopper.stop(EXIT.completed)
    await conversation.session.settled()
    return stopper.stop(EXIT[conversation.view.status === 'waiting' ? 'waiting' : conversation.lastEnding])
  })
}

async function handle(conversation: Conversation, text: string): Promise<void> {
  if (text.trim() && !(await runCommand(conversation, text))) await conversation.say(text)
}

function greet({ screen, session, view, harness }: Conversation): void {
  const { workspace } = harness.agent.settings
  const where = typeof workspace === 'string' ? ` in ${workspace}` : ''
  screen.line(`turnwise · session ${shellWord(session.id)}${where} · /help for commands`, 'dim')
  const request = view.messages.findLast((message) => message.role === 'user' && !message.kind)
  const last = view.messages.at(-1)
  if (request) screen.line(`\n> ${terminalLine(textOf(request.content), 500)}`, 'bold')
  if (last?.role === 'assistant' && last.content) screen.text(`${last.content}\n`)
  if (view.status === 'running') screen.activity('Working')
}

/** Ctrl-C cancels the turn, or else drops what is typed. With neither, a second one leaves. */
function handleCtrlC(conversation: Conversation): void {
  const { screen } = conversation
  let hintedAt = 0
  const onCtrlC = () => {
    const isBusy = !conversation.session.actor.getSnapshot().matches({ turn: 'idle' })
    if (isBusy) return conversation.cancel().catch((error) => conversation.complain(error))
    if (!screen.isInteractive || Date.now() - hintedAt < 2000) return conversation.leave()
    if (screen.clearInput()) return
    hintedAt = Date.now()
    screen.line('Press Ctrl-C again, or Ctrl-D, to leave.', 'dim')
  }
  screen.input.on('SIGINT', onCtrlC)
  process.on('SIGINT', onCtrlC)
}
