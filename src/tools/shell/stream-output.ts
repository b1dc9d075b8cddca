import { randomBytes } from 'node:crypto'
import { stripVTControlCharacters } from 'node:util'
import { firstBytes } from '../../conversation/clip.js'
import type { Sandbox } from '../../sandbox/sandbox.js'
import type { OutputLimit } from '../define-tool.js'

const MAX_SAVED_BYTES = 8 * 2 ** 20
const TAIL_BYTES = 64 * 1024

const readable = (bytes: Buffer) => stripVTControlCharacters(bytes.toString()).replace(/\n$/, '')

function endOf(text: string, bytes: number): string {
  const encoded = Buffer.from(text)
  return encoded.toString('utf8', Math.max(0, encoded.length - bytes)).replace(/^\ufffd+/, '')
}

/** A command's output, of any length, in bounded memory: its start and its end. */
export class Output {
  private start = Buffer.alloc(0)
  private tail: Uint8Array = Buffer.alloc(0)
  bytes = 0

  add(chunk: Uint8Array): void {
    const kept = chunk.subarray(0, Math.max(0, MAX_SAVED_BYTES - this.bytes))
    if (kept.length > 0) {
      const needed = this.bytes + kept.length
      if (needed > this.start.length)
        this.start = Buffer.concat([this.start], Math.min(MAX_SAVED_BYTES, needed * 2))
      this.start.set(kept, this.bytes)
    }
    const rest = chunk.subarray(kept.length)
    if (rest.length >= TAIL_BYTES) this.tail = rest
    else if (rest.length > 0) this.tail = Buffer.concat([this.tail.subarray(rest.length - TAIL_BYTES), rest])
    this.bytes += chunk.length
  }

  /** All of it if that fits `room`. Otherwise its head and tail, with the rest saved in the sandbox. */
  async show(room: OutputLimit, sandbox: Sandbox): Promise<string> {
    const start = this.start.subarray(0, this.bytes)
    const head = readable(start.subarray(0, room.bytes))
    if (
      this.bytes <= room.bytes &&
      Buffer.byteLength(head) <= room.bytes &&
      head.split('\n').length <= room.lines
    )
      return head

    const dropped = this.bytes - start.length - this.tail.length
    const all = Buffer.concat([
      start,
      Buffer.from(dropped > 0 ? `\n[${dropped} bytes were not saved]\n` : ''),
      this.tail,
    ])
    const path = `${sandbox.tempDir ?? '/tmp'}/output-${randomBytes(4).toString('hex')}.txt`
    const rest = await sandbox.writeFile(path, all).then(
      () => `Use read_file or grep on ${path} for ${dropped > 0 ? 'the first 8 MB' : 'all of it'}.`,
      () => 'Send it to a file to see all of it.',
    )
    const notice = `[Output clipped: ${this.bytes} bytes in all. ${rest}]`
    const bytes = Math.max(0, Math.floor((room.bytes - notice.length) / 2) - 1)
    const lines = Math.max(1, Math.floor((room.lines - 1) / 2))
    const first = firstBytes(head, bytes).split('\n').slice(0, lines)
    const last = endOf(readable(all.subarray(-room.bytes)), bytes)
      .split('\n')
      .slice(-lines)
    return [...first, notice, ...last].join('\n')
  }
}
