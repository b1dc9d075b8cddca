import type { SessionEvent } from '../../conversation/events.js'
import { type ToolCall, textOf } from '../../conversation/messages.js'
import type { RecordOf } from '../../conversation/records.js'
import { terminalLine } from '../terminal-text.js'
import type { Display } from './display.js'
import { callLine, compactionLine, resultLine } from './wording.js'

/** Tells a person what goes on in a session. How its turn ends is left to the command. */
export class Narrator {
  readonly #calls = new Map<string, ToolCall>()
  readonly #running = new Map<string, string>()
  #lastShownCall?: string
  #hasDraft = false
  #failure?: string

  constructor(private readonly display: Display) {}

  tell(event: SessionEvent): void {
    const { display } = this
    switch (event.type) {
      case 'turn.resumed':
        display.line('Resuming an unfinished turn.', 'yellow')
        break
      case 'message.joined':
        display.line(`↳ ${terminalLine(textOf(event.content))}`, 'dim')
        break
      case 'message.withdrawn':
        display.line('A message that was still waiting is withdrawn.', 'yellow')
        break
      case 'model.started':
        display.activity('Thinking')
        break
      case 'text.delta':
        this.#hasDraft = display.streams
        display.activity('Writing')
        display.text(event.text)
        break
      case 'reply.ended':
        this.#endDraft()
        this.#failure = undefined
        this.#calls.clear()
        for (const call of event.toolCalls ?? []) this.#calls.set(call.callId, call)
        if (event.toolCalls && event.text.trim() && !display.streams) display.line(event.text.trim())
        break
      case 'reply.discarded':
        this.#replyDiscarded(event)
        break
      case 'notice':
        display.line(`The model was told: ${event.text}`, 'yellow')
        break
      case 'tool.started':
        this.#running.set(event.callId, event.name)
        this.#showCall(event)
        this.#showRunning()
        break
      case 'tool.suspended':
        this.#running.delete(event.callId)
        break
      case 'tool.ended':
        if (this.#lastShownCall !== event.callId) this.#showCall(event)
        display.line(`  └ ${resultLine(event.content)}`, event.isError ? 'red' : 'dim')
        this.#running.delete(event.callId)
        this.#showRunning()
        break
      case 'compaction.started':
        if (event.reason !== 'background') display.activity('Compacting the context')
        break
      case 'compaction.ended':
        display.line(compactionLine(event), 'yellow')
        display.activity()
        break
      case 'turn.cancelling':
        display.activity('Cancelling')
        break
      case 'turn.ended':
        this.#endDraft()
        this.#failure = undefined
        this.#running.clear()
        display.activity()
        break
    }
  }

  #replyDiscarded({ error, next }: RecordOf<'reply.discarded'>): void {
    if (this.#hasDraft) this.display.line('That reply broke off, and is dropped.', 'yellow')
    this.#endDraft()
    if (!error) return
    if (next === 'compact') this.display.line("The request did not fit the model's window.", 'yellow')
    if (next === 'fallback') this.display.line(`${error.message} Trying the next model.`, 'yellow')
    if (next !== 'retry') return
    // The cause is printed once, if the turn fails of it. Until then it shows as the activity.
    if (this.#failure !== error.code)
      this.display.line(`The model call failed (${error.code}). Trying again.`, 'yellow')
    this.#failure = error.code
    this.display.activity(error.message)
  }

  #endDraft(): void {
    this.#hasDraft = false
    this.display.endText()
  }

  #showCall({ callId, name }: { callId: string; name: string }): void {
    this.#lastShownCall = callId
    this.display.line(callLine(this.#calls.get(callId) ?? { name, arguments: '{}' }), 'cyan')
  }

  #showRunning(): void {
    const names = [...new Set(this.#running.values())]
    this.display.activity(names.length > 0 ? `Running ${names.join(', ')}` : undefined)
  }
}
