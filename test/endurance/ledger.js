// What the app and its tools did, kept outside the store. A line that was appended survives a kill.
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

export const note = (folder, kind, entry) =>
  appendFileSync(join(folder, `${kind}.jsonl`), `\n${JSON.stringify(entry)}`)

/** A kill can cut an append short, and what it would have noted then never happened. */
export function noted(folder, kind) {
  const path = join(folder, `${kind}.jsonl`)
  const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : []
  return lines.filter((line) => line.endsWith('}')).map((line) => JSON.parse(line))
}
