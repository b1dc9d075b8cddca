import { textOf } from '../../conversation/messages.js'
import type { LogRecord } from '../../conversation/records.js'
import { readBatches } from '../../persistence/codec.js'
import type { Store } from '../../persistence/store.js'
import { sessionNotFound } from '../../persistence/store-errors.js'
import { paint, type Tone } from '../display/display.js'
import { approvalText, callLine, compactionLine, resultLine, usageLine } from '../display/wording.js'
import type { StoreFlags } from '../flags.js'
import { shellWord, terminalJson, terminalText } from '../terminal-text.js'
import { print, withStore } from './with-store.js'

type ShowFlags = StoreFlags & { full?: boolean; json?: boolean }
type Line = [text: string, tone?: Tone]

const STANDING = { running: 'Its turn is unfinished.', waiting: 'It waits for approval.' }

export const show = (id: string, flags: ShowFlags): Promise<void> =>
  withStore(flags, (store) => print(pages(store, id, flags)))

async function* pages(store: Store, id: string, { full, json }: ShowFlags): AsyncGenerator<string> {
  const info = await store.info(id)
  if (!info) throw sessionNotFound(id)
  const render = (record: LogRecord): string[] =>
    json
      ? [terminalJson({ ...record, sessionId: id })]
      : linesOf(record, !!full).map(([text, tone]) => paint(process.stdout, terminalText(text), tone))
  for await (const records of readBatches(store, id))
    yield records
      .flatMap(render)
      .map((line) => `${line}\n`)
      .join('')
  if (!json && info.status !== 'idle') yield `${STANDING[info.status]}\n`
}

function linesOf(record: LogRecord, full: boolean): Line[] {
  switch (record.type) {
    case 'turn.started':
    case 'message.joined':
      return [[`> ${textOf(record.content)}`, 'bold']]
    case 'reply.ended': {
      const calls = (record.toolCalls ?? []).map(
        (call): Line => [full ? `● ${call.name} ${call.arguments}` : callLine(call), 'cyan'],
      )
      return record.text.trim() ? [[record.text.trimEnd()], ...calls] : calls
    }
    case 'tool.ended':
      return [
        [
          `  └ ${record.name}: ${(full ? textOf : resultLine)(record.content)}`,
          record.isError ? 'red' : 'dim',
        ],
      ]
    case 'approval.requested':
      return [[`${record.callId}: ${approvalText(record)}`, 'yellow']]
    case 'approval.answered':
      return [[`${record.approved ? 'Approved' : 'Denied'} ${record.callId}`, 'yellow']]
    case 'compaction.ended':
      return [[compactionLine(record), 'yellow']]
    case 'model.changed':
      return [[`The model is now ${record.model.id}.`, 'yellow']]
    case 'session.forked':
      return [[`Forked here from ${shellWord(record.source)}.`, 'yellow']]
    case 'turn.ended': {
      const ending = [record.status, record.error?.message, usageLine(record.usage), `seq ${record.seq}`]
      return [[`[${ending.filter(Boolean).join(' · ')}]\n`, record.error ? 'red' : 'dim']]
    }
    default:
      return []
  }
}
