import type { ByteRange, OutputStream } from './sandbox.js'
import type { Walls } from './walls.js'

/** What the sandbox process is told first. */
export interface ProcessSetup {
  workspace: string
  /** The private temporary folder, as the process itself sees it. */
  temp: string
  /** Absent on the host. */
  walls?: Walls
  env: Record<string, string>
  ripgrep: string
  /** A file with the ignore rules that the repository has above the workspace. */
  inheritedIgnore?: string
  virtual: boolean
  /** Every other process that it can see is one of its commands. */
  ownsAllProcesses: boolean
}

export type Request =
  | { op: 'setup'; setup: ProcessSetup }
  | { op: 'exec'; command: string }
  | { op: 'ripgrep'; args: string[]; path: string; only?: string }
  | { op: 'read'; path: string; range: ByteRange }
  | { op: 'write'; path: string }
  | { op: 'abort' }

export interface Outcome {
  exitCode?: number
  notes?: string[]
}

export type Reply = { output: OutputStream } | { done: Outcome } | { error: string; code?: string }

/** The most that one `readFile` or `writeFile` carries. */
export const MAX_TRANSFER_BYTES = 64 * 2 ** 20

const PREFIX_BYTES = 12

/** A frame is a call's id and two lengths, then a JSON message and raw bytes of those lengths. */
export function frameHead(id: number, message: Request | Reply, payloadBytes = 0): Buffer {
  const head = Buffer.from(' '.repeat(PREFIX_BYTES) + JSON.stringify(message))
  head.writeUInt32LE(id, 0)
  head.writeUInt32LE(head.length - PREFIX_BYTES, 4)
  head.writeUInt32LE(payloadBytes, 8)
  return head
}

/** Returns a function that takes a stream's chunks. It throws on bytes that are no frame. */
export function frameReader<Message>(onFrame: (id: number, message: Message, payload: Buffer) => void) {
  const chunks: Buffer[] = []
  let buffered = 0
  let prefix: Buffer | undefined

  function take(bytes: number): Buffer {
    const parts: Buffer[] = []
    buffered -= bytes
    for (let missing = bytes; missing > 0; ) {
      const chunk = chunks.shift() as Buffer
      if (chunk.length > missing) chunks.unshift(chunk.subarray(missing))
      parts.push(chunk.subarray(0, missing))
      missing -= chunk.length
    }
    return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts)
  }

  return (chunk: Buffer): void => {
    chunks.push(chunk)
    buffered += chunk.length
    while (prefix || buffered >= PREFIX_BYTES) {
      prefix ??= take(PREFIX_BYTES)
      const [id, messageBytes, payloadBytes] = [
        prefix.readUInt32LE(0),
        prefix.readUInt32LE(4),
        prefix.readUInt32LE(8),
      ]
      if (Math.max(messageBytes, payloadBytes) > MAX_TRANSFER_BYTES) throw new Error('A frame is too large.')
      if (buffered < messageBytes + payloadBytes) return
      prefix = undefined
      onFrame(id, JSON.parse(take(messageBytes).toString()), take(payloadBytes))
    }
  }
}
