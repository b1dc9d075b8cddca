import { parseOrText } from '../wire-json.js'

const KEY = '"content":'

/** Most of a stream's chunks differ only in their text. Parsing just that text saves a third of the cost of each. */
export class TextChunks {
  #before = ''
  #after = ''

  /** Remembers the shape of a chunk that brought `text` and nothing else. */
  learn(data: string, text: string): void {
    const start = data.indexOf(KEY) + KEY.length
    const json = JSON.stringify(text)
    if (start < KEY.length || !data.startsWith(json, start) || data.includes(KEY, start)) return
    this.#before = data.slice(0, start)
    this.#after = data.slice(start + json.length)
  }

  /** The text of a chunk that has the remembered shape. */
  textOf(data: string): string | undefined {
    const start = this.#before.length
    const end = data.length - this.#after.length
    if (!start || data.slice(end) !== this.#after || data.slice(0, start) !== this.#before) return undefined
    const json = data.slice(start, end)
    const text = parseOrText(json)
    return typeof text === 'string' && text !== json ? text : undefined
  }
}
