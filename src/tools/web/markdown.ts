import { execFile } from 'node:child_process'
import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'

/** Finding the main content of more than this takes longer than it is worth. */
const MOST_TAGS = 40_000
const PROGRAM = fileURLToPath(new URL('markdown-process.js', import.meta.url))

/** Each lane converts one page at a time, so that many calls at once cannot use up the machine's memory. */
const lanes: Promise<unknown>[] = Array(Math.min(4, availableParallelism()))

/** A page's main content as Markdown, or all its text where that cannot be had. */
export function readable(
  html: string,
  url: URL,
  format: 'main' | 'text',
  signal: AbortSignal,
): Promise<string> {
  const input = JSON.stringify({ html, url })
  const isHuge = html.split('<', MOST_TAGS + 1).length > MOST_TAGS
  const converting = Promise.resolve(lanes.shift()).then(async () => {
    const main = isHuge || format === 'text' ? '' : await convert('main', input, signal).catch(() => '')
    return main || convert('text', input, signal)
  })
  lanes.push(converting.then(ignore, ignore))
  return converting
}

const ignore = () => {}

/** In a process of its own, a hostile page can neither block the app nor fill its memory. */
function convert(format: 'main' | 'text', input: string, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    const args = ['--max-old-space-size=256', PROGRAM, format]
    const options = { signal, env: {}, maxBuffer: 100_000_000, windowsHide: true }
    execFile(process.execPath, args, options, (cause, stdout) =>
      cause
        ? reject(new Error("The page could not be made into text. Try format: 'source'.", { cause }))
        : resolve(stdout),
    )
      .stdin?.on('error', ignore)
      .end(input)
  })
}
