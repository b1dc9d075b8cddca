import { once } from 'node:events'
import { fstatSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { isatty } from 'node:tty'
import { LIMITS } from '../../harness/inputs.js'
import { misuse } from '../failure.js'

const SOCKET_WAIT_MS = 200
const NOTICE_AFTER_MS = 3000

/** The words of the command, then any piped text. The word `-` waits for stdin whatever it is. */
export async function readPrompt(words: string[]): Promise<string> {
  const typed = words.filter((word) => word !== '-').join(' ')
  const piped = words.includes('-') || (await hasPipedText()) ? await readStdin() : ''
  return [typed, piped.trimEnd()].filter((part) => part.trim()).join('\n\n')
}

async function hasPipedText(): Promise<boolean> {
  if (isatty(0)) return false
  const stats = fstatSync(0)
  if (!stats.isSocket()) return stats.isFIFO() || stats.isFile()
  // A parent in Node gives its child a socket, and often neither writes to it nor closes it.
  const hasText = await Promise.race([
    once(process.stdin, 'readable'),
    sleep(SOCKET_WAIT_MS, false, { ref: false }),
  ])
  if (!hasText) process.stdin.destroy()
  return !!hasText
}

async function readStdin(): Promise<string> {
  const notice = setTimeout(
    () => console.error('Waiting for stdin to end. If nothing is to come from it, add </dev/null'),
    NOTICE_AFTER_MS,
  )
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of process.stdin) {
    chunks.push(chunk)
    bytes += chunk.length
    if (bytes > LIMITS.inputChars)
      throw misuse(
        `The piped text is over ${LIMITS.inputChars / 2 ** 20} MB. Put it in a file for the agent to read.`,
      )
  }
  clearTimeout(notice)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks))
  } catch {
    throw misuse('The piped text is not UTF-8. Convert it, or put it in a file for the agent to read.')
  }
}
