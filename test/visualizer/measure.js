// Times the page on a session of 5,000 steps. Build first, then: node test/visualizer/measure.js [store]
import { execSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { chromium } from 'playwright-core'
import { storeLongSession } from './long-session.js'

const RUNS = 5
const FRAMES = 120

const folder = mkdtempSync(join(tmpdir(), 'turnwise-measure-'))
const store = process.argv[2] ?? join(folder, 'sessions.db')
if (!existsSync(store)) await storeLongSession(store, 5000)
const server = spawn(process.execPath, [
  'dist/cli.js',
  'dev',
  '--agent',
  'test/visualizer/agent.js',
  '--store',
  store,
])
const [url] = String(await once(server.stdout, 'data')).match(/http\S+/)
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? String(execSync('command -v chromium')).trim(),
})

/** In the page: moves something once a frame, and gives the time between frames. */
async function move({ selector, property, by, frames }) {
  const element = document.querySelector(selector)
  const { set } = Object.getOwnPropertyDescriptor(
    property === 'value' ? HTMLInputElement.prototype : Element.prototype,
    property,
  )
  const times = []
  while (times.length <= frames) {
    set.call(element, Number(element[property]) - by)
    if (property === 'value') element.dispatchEvent(new Event('input', { bubbles: true }))
    times.push(await new Promise(requestAnimationFrame))
  }
  return (times.at(-1) - times[0]) / frames
}

const MOVES = {
  'scroll the transcript': { selector: '.transcript .list', property: 'scrollTop', by: 100 },
  'scroll the timeline': { selector: '.scroller', property: 'scrollLeft', by: 40 },
  'drag the slider': { selector: '.slider input', property: 'value', by: 100 },
}

async function run() {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } })
  const devtools = await page.context().newCDPSession(page)
  await devtools.send('Performance.enable')
  const cpuMs = async () =>
    (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ThreadTime').value *
    1000
  await page.goto(url)
  const shown = await page.waitForFunction(
    () => document.querySelector('.transcript')?.textContent.includes('Answer 5000') && performance.now(),
  )
  const figures = { 'open, ms': await shown.jsonValue(), 'open, ms of page CPU': await cpuMs() }
  for (const [name, how] of Object.entries(MOVES)) {
    const before = await cpuMs()
    figures[`${name}, ms a frame`] = await page.evaluate(move, { ...how, frames: FRAMES })
    figures[`${name}, ms of page CPU a frame`] = ((await cpuMs()) - before) / FRAMES
  }
  await page.close()
  return figures
}

try {
  const runs = []
  while (runs.length < RUNS) runs.push(await run())
  for (const name of Object.keys(runs[0])) {
    const sorted = runs.map((figures) => figures[name]).sort((a, b) => a - b)
    console.log(`${name}: median ${sorted[RUNS >> 1].toFixed(1)}, first run ${runs[0][name].toFixed(1)}`)
  }
} finally {
  await browser.close()
  server.kill()
  rmSync(folder, { recursive: true })
}
