import { textOf } from '../../conversation/messages.js'
import { readRecords } from '../../persistence/codec.js'
import type { SessionInfo, Store } from '../../persistence/store.js'
import type { StoreFlags } from '../flags.js'
import { shellWord, terminalJson, terminalLine } from '../terminal-text.js'
import { print, storeExists, withStore } from './with-store.js'

const NONE = 'No sessions yet. Start one with turnwise run or turnwise chat.'
const HEADER = ['SESSION', 'STATUS', 'AGENT', 'LAST USED', 'FIRST MESSAGE']

export async function listSessions(flags: StoreFlags & { limit: number; json?: boolean }): Promise<void> {
  if (flags.store === undefined && !storeExists(flags)) return console.error(NONE)
  await withStore(flags, async (store) => {
    const { sessions, cursor } = await store.list({ limit: flags.limit })
    if (sessions.length === 0) console.error(NONE)
    else if (flags.json) await print(sessions.map((info) => `${terminalJson(info)}\n`))
    else await print(table([HEADER, ...(await Promise.all(sessions.map((info) => rowOf(store, info))))]))
    if (cursor) console.error('There are older sessions. Raise --limit to see them.')
  })
}

async function rowOf(store: Store, { id, status, agent, updatedAt }: SessionInfo): Promise<string[]> {
  const first = (await readRecords(store, id, 0, 4)).find((record) => record.type === 'message.received')
  return [
    shellWord(id),
    // Whether a live process has it cannot be seen without taking it over.
    status === 'running' ? 'unfinished' : status,
    terminalLine(agent, 30),
    new Date(updatedAt).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' }),
    first ? terminalLine(textOf(first.content), 50) : '',
  ]
}

function table(rows: string[][]): string[] {
  const widths = HEADER.map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  )
  const pad = (cell: string, column: number) => cell.padEnd(Math.min(widths[column] ?? 0, 40))
  return rows.map((row) => `${row.map(pad).join('  ').trimEnd()}\n`)
}
