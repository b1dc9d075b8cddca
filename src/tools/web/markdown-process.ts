// A process that turns the HTML on its stdin into text. Its argument is 'main' or 'text'.
import { json } from 'node:stream/consumers'
import { Worker } from 'node:worker_threads'
import { plainText } from './plain-text.js'

const TIME_LIMIT_MS = 10_000
const MAIN = ':is(main, article, [role=main])'

const letters = (text: string) => text.replace(/[^\p{L}\p{N}]/gu, '')

async function mainContent(html: string, url: string): Promise<string> {
  // A thread keeps the time, so that the limit holds while the parser spins, and after the app has died.
  const watchdog = `setTimeout(() => process.kill(process.pid, 'SIGKILL'), ${TIME_LIMIT_MS})`
  new Worker(watchdog, { eval: true }).unref()
  const [{ Defuddle }, { parseHTML }] = await Promise.all([import('defuddle/node'), import('linkedom')])
  // linkedom does not supply the elements that HTML lets a page leave out.
  const { document } = parseHTML(/<body[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`)
  const base = new URL(document.querySelector('base[href]')?.getAttribute('href') ?? '', url).href
  // A manual names its anchors after their headings, and defuddle takes "request-headers" or "metadata" for clutter.
  for (const part of document.querySelectorAll(`${MAIN} :is(section, h2, h3, h4)`)) part.removeAttribute('id')
  for (const line of document.querySelectorAll('pre > div + div'))
    if (!line.previousElementSibling?.textContent?.endsWith('\n')) line.before('\n')
  const landmarks = [...document.querySelectorAll(`${MAIN} :is(h2, h3, aside)`)].map(
    (part) => part.textContent ?? '',
  )
  // With `useAsync`, defuddle would make requests of its own, past the address guard.
  const { title, content } = await Defuddle(document, base, { markdown: true, useAsync: false })
  if (!content.trim()) return ''
  const missing = whatIsMissing(html, landmarks, { title, content })
  const notice = missing && `[${missing} are left out. format: 'text' gives all.]`
  return [title && `# ${title}`, content, notice].filter(Boolean).join('\n\n')
}

/** On an index or a reference page, what looks like navigation may be the point. */
function whatIsMissing(
  html: string,
  landmarks: string[],
  { title, content }: { title: string; content: string },
): string | undefined {
  const leftOut = plainText(html).length - content.length
  if (leftOut > Math.max(2000, content.length)) return `About ${leftOut} characters around the main content`
  const kept = letters(`${title}${content.replace(/\]\([^)]*\)/g, '')}`)
  const lost = landmarks.filter((text) => !kept.includes(letters(text))).slice(0, 10)
  if (lost.length === 0) return undefined
  return `The parts ${lost.map((text) => JSON.stringify(text.trim().slice(0, 60))).join(', ')}`
}

console.log = console.error
const { html, url } = (await json(process.stdin)) as { html: string; url: string }
process.stdout.write(process.argv[2] === 'main' ? await mainContent(html, url) : plainText(html))
