import type { SessionEvent } from '../../conversation/events.js'
import type { TurnResult } from '../../conversation/records.js'
import type { Session } from '../../harness/types.js'
import { isTerminal } from '../display/display.js'
import { Narrator } from '../display/narrator.js'
import { approvalText, usageLine } from '../display/wording.js'
import { printError } from '../failure.js'
import { sameCommand } from '../same-command.js'
import { shellWord, terminalJson, terminalText } from '../terminal-text.js'
import { ProgressDisplay } from './progress-display.js'
import type { RunFlags } from './run.js'

/** All that `run` prints: the answer or the events on stdout, and the rest on stderr. */
export class Report {
  readonly display: ProgressDisplay
  readonly #narrator?: Narrator
  /** The ending or the approvals of a turn may be from an earlier run, and so have had no event. */
  readonly #printed = new Set<string>()
  readonly #states: string[] = []

  constructor(private readonly flags: RunFlags) {
    const showsProgress = !flags.json && !flags.quiet
    this.display = new ProgressDisplay(showsProgress && isTerminal(process.stdout))
    if (showsProgress) this.#narrator = new Narrator(this.display)
  }

  event(event: SessionEvent, sessionId: string): void {
    if (this.flags.json) process.stdout.write(`${terminalJson(event)}\n`)
    if (event.sessionId !== sessionId) return
    if (event.type === 'turn.ended') this.#printed.add(event.type)
    if (event.type === 'approval.requested') this.#printed.add(event.callId)
    if (/\.(started|delta)$/.test(event.type)) this.#printStates()
    this.#narrator?.tell(event)
  }

  /** Notes the states of the `turn` region, to print them as their events are committed. */
  followStates({ actor }: Session): void {
    let latest = 'idle'
    const note = ({ value: { turn } }: ReturnType<typeof actor.getSnapshot>) => {
      if (turn !== latest) this.#states.push(turn)
      latest = turn
    }
    note(actor.getSnapshot())
    actor.subscribe(note)
  }

  #printStates(): void {
    if (this.#states.length > 0) this.display.line(`[${this.#states.splice(0).join(' → ')}]`, 'dim')
  }

  result(result: TurnResult, sessionId: string): void {
    const { display, flags } = this
    const hadEvent = this.#printed.has('turn.ended')
    display.activity()
    display.endText()
    this.#printStates()
    if (flags.json) this.#repeatEarlierEvents(result, sessionId)
    else if (result.status === 'completed' && !(display.streams && hadEvent))
      process.stdout.write(terminalText(result.text).replace(/\n?$/, '\n'))
    if (result.error) printError(`${result.error.message} (${result.error.code})`)
    if (result.status === 'waiting') this.#askForAnswers(result, sessionId)
    else if (result.status === 'cancelled') display.line('Cancelled.', 'yellow')
    else if (this.#narrator && result.status === 'completed')
      display.line(`Session ${shellWord(sessionId)} · ${usageLine(result.usage)}`, 'dim')
  }

  #repeatEarlierEvents({ approvals = [], ...ending }: TurnResult, sessionId: string): void {
    const events = approvals
      .filter(({ callId }) => !this.#printed.has(callId))
      .map((approval): object => ({ type: 'approval.requested', ...approval }))
    if (ending.status !== 'waiting' && !this.#printed.has('turn.ended'))
      events.push({ type: 'turn.ended', ...ending })
    for (const event of events) process.stdout.write(`${terminalJson({ ...event, sessionId })}\n`)
  }

  #askForAnswers({ approvals = [] }: TurnResult, sessionId: string): void {
    if (this.flags.store === ':memory:') {
      printError(
        'A call needs approval, and a :memory: store ends with this command. Use chat, or a store on disk.',
      )
      return
    }
    for (const approval of approvals) {
      this.display.line(approvalText(approval), 'yellow')
      this.display.line(
        `To approve: ${sameCommand('run', this.flags, sessionId)} --approve ${shellWord(approval.callId)}`,
      )
    }
    this.display.line('To deny a call, use --deny-call instead, with --reason if you like.', 'dim')
  }
}
