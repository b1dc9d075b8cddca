import type { Connection } from './connection.js'
import type { Request } from './protocol.js'
import type { ExecOptions, ExecResult, OutputStream } from './sandbox.js'

const MAX_COLLECTED_BYTES = 16 * 2 ** 20

/** Runs a command or a search, and keeps the output unless the caller takes it as it comes. */
export async function collect(
  connection: Connection,
  request: Request,
  options: ExecOptions = {},
): Promise<ExecResult> {
  const kept = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] }
  let bytes = 0
  const keep = (stream: OutputStream, chunk: Uint8Array) => {
    if (bytes < MAX_COLLECTED_BYTES) kept[stream].push(chunk)
    bytes += chunk.length
  }
  const { exitCode = 0, notes = [] } = await connection.call(request, {
    ...options,
    onOutput: options.onOutput ?? keep,
  })
  if (bytes > MAX_COLLECTED_BYTES) notes.push('Output past 16 MB was dropped.')
  return {
    exitCode,
    stdout: Buffer.concat(kept.stdout).toString(),
    stderr: Buffer.concat(kept.stderr).toString(),
    notes,
  }
}
