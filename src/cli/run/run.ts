import type { TurnResult } from '../../conversation/records.js'
import type { Harness, Session } from '../../harness/types.js'
import { EXIT, misuse } from '../failure.js'
import type { SessionFlags } from '../flags.js'
import { announceSandbox, harnessFromFlags } from '../harness-from-flags.js'
import { cancelAll, chooseSession, lastUsed, openSession } from '../open-session.js'
import { sameCommand } from '../same-command.js'
import { Stopper } from '../stopper.js'
import { type AnswerFlags, answersOf } from './approvals.js'
import { readPrompt } from './prompt.js'
import { Report } from './report.js'

export interface RunFlags extends SessionFlags, AnswerFlags {
  json?: boolean
  quiet?: boolean
  states?: boolean
}

/** Takes one session to its next result, and exits with that result's code. */
export async function run(words: string[], flags: RunFlags): Promise<void> {
  const prompt = await readPrompt(words)
  if (words.length > 0 && !prompt) throw misuse('The prompt is empty. Give it some text.')
  const report = new Report(flags)
  const { display } = report
  const harness = await harnessFromFlags(flags, {
    onSandbox: announceSandbox((line) => display.line(line, 'dim')),
  })
  const stopper = new Stopper(harness, display)
  await stopper.exitAfter(async () => {
    const id = prompt ? await chooseSession(harness, flags) : await chooseStored(harness, flags)
    stopper.resumeCommand = () => sameCommand('run', flags, id)
    harness.events$.subscribe((event) => report.event(event, id))
    const opening = openSession(harness, id, flags, (line) => display.line(line, 'dim'))
    let wasInterrupted = false
    // npm passes Ctrl-C on to a child that has it already, so a second one cannot mean "at once".
    process.on('SIGINT', () => {
      if (wasInterrupted) return
      wasInterrupted = true
      opening.then(cancelAll).then(
        () => stopper.exit(EXIT.cancelled),
        () => {},
      )
    })
    const session = await opening
    if (flags.states) report.followStates(session)
    const result = await nextResult(session, wasInterrupted ? '' : prompt, flags)
    report.result(result, id)
    if (prompt && result.status === 'waiting' && session.actor.getSnapshot().context.queue.length > 0)
      display.line('Your prompt is stored, and runs after the turn that waits.', 'dim')
    // A compaction after the turn spares the next run its wait.
    await session.settled()
    return EXIT[result.status]
  })
}

/** With no prompt there must be a session already. */
async function chooseStored(harness: Harness, flags: RunFlags): Promise<string> {
  if (flags.session !== undefined || flags.continue)
    return (await harness.read(await chooseSession(harness, flags))).id
  const isAnswer = flags.approve || flags.denyCall
  const id = await lastUsed(harness, ({ status }) => (isAnswer ? status === 'waiting' : status !== 'idle'))
  if (id !== undefined) return id
  throw misuse(
    isAnswer
      ? 'No session in this store waits for approval.'
      : 'There is no prompt, and no unfinished turn to resume. Add one: turnwise run "what to do"',
  )
}

async function nextResult(session: Session, prompt: string, flags: RunFlags): Promise<TurnResult> {
  const answers = answersOf(flags, session.view.getSnapshot().context.approvals)
  for (const { callId, ...answer } of answers) await session.answer(callId, answer)
  const result = await (prompt ? session.send(prompt) : session.settled())
  if (!result) throw misuse('This session has had no turn yet. Give it a prompt.')
  return result
}
