// A process that turns the HTML on its stdin into text. Its argument is 'main' or 'text'.
import { json } from 'node:stream/consumers'
import { Worker } from 'node:worker_threads'
import { plainText } from './plain-text.js'

const TIME_LIMIT_MS = 10_000

async function mainContent(html: string, url: string): Promise<string> {
  // A thread keeps the time, so that the limit holds while the parser spins, and after the app has died.
  const watchdog = `setTimeout(() => process.kill(process.pid, 'SIGKILL'), ${TIME_LIMIT_MS})`
  new Worker(watchdog, { eval: true }).unref()
  const [{ Defuddle }, { parseHTML }] = await Promise.all([import('defuddle/node'), import('linkedom')])
  // linkedom does not supply the elements that HTML lets a page leave out.
  const { document } = parseHTML(/<body[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`)
  const base = new URL(document.querySelector('base[href]')?.getAttribute('href') ?? '', url).href
  // With `useAsync`, defuddle would make requests of its own, past the address guard.
  const { title, content } = await Defuddle(document, base, { markdown: true, useAsync: false })
  if (!content.trim()) return ''
  // On an index or a reference page, what looks like navigation may be the point.
  const leftOut = plainText(html).length - content.length
  const notice =
    leftOut > Math.max(2000, content.length) &&
    `[About ${leftOut} characters around the main content are left out. format: 'text' gives all.]`
  return [title && `# ${title}`, content, notice].filter(Boolean).join('\n\n')
}

console.log = console.error
const { html, url } = (await json(process.stdin)) as { html: string; url: string }
process.stdout.write(process.argv[2] === 'main' ? await mainContent(html, url) : plainText(html))
