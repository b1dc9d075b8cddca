import { readdirSync } from 'node:fs'
import { defineAgent } from 'turnwise'
import { calls, gate, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { filler, start, tempFolder, tempStore } from '../support/agent.js'
import { openPage } from '../support/browser.js'
import { reading, startDev, startScripted } from './dev.js'
import { storeLongSession } from './long-session.js'

test('a turn with a background summary lights both regions, and the slider goes back to before it applied', async ({
  skip,
}) => {
  const { page, errors } = await openPage(skip)
  const [streaming, summary] = [gate(), gate()]
  const { url, origin } = await startScripted(
    [
      `Old answer ${filler(3500)}`,
      says(['Half a ', 'reply'], { reasoning: 'Let me think', during: streaming }),
      'Third answer',
    ],
    { summaries: [says('The gist of it.', { before: summary })] },
  )
  const requested = []
  page.on('request', (request) => requested.push(new URL(request.url()).origin))
  const user = reading(page)
  await page.goto(url)
  await user.send('First question')
  await expect.poll(user.why).toContain('The last turn completed')

  await user.send('Second question')
  await user.reaches('callingModel', 'running')
  await expect.poll(user.transcript).toMatch(/Let me think.*Half a reply/s)
  expect(await user.why()).toMatch(/Waiting for the model.*summary is being written/s)
  const box = (kind) => page.locator(`[data-span=${kind}] rect`).last().boundingBox()
  const [call, beside] = [await box('model'), await box('summary')]
  expect(Math.max(call.x, beside.x)).toBeLessThan(Math.min(call.x + call.width, beside.x + beside.width))
  expect(await page.locator('.rule').allTextContents()).toEqual([
    'compacts at 6,000',
    'summarizes in the background at 3,000',
  ])

  streaming.open()
  await user.reaches('idle', 'running')
  summary.open()
  await user.reaches('idle', 'ready')
  await user.send('Third question')
  await expect.poll(user.context).toMatch(/The gist of it.*Third answer/s)
  expect(await user.context()).not.toContain('Old answer')
  expect(await page.locator('.dropped').allTextContents()).toContainEqual(
    expect.stringContaining('Old answer'),
  )

  await page.reload()
  await user.reaches('idle', 'none')
  await user.press('Previous model call')
  await user.press('Previous model call')
  await user.reaches('callingModel', 'running')
  await expect.poll(user.context).toMatch(/Old answer.*Second question/s)
  expect(await user.context()).not.toContain('The gist')
  expect(await user.transcript()).not.toContain('Third')

  await page.getByRole('slider').press('Home')
  await page.keyboard.press('ArrowRight')
  await user.reaches('preparing', 'none')
  await page.keyboard.press('End')
  await user.reaches('idle', 'none')
  expect(new Set(requested)).toEqual(new Set([origin]))
  expect(errors).toEqual([])
})

test('a turn that waits for a summary says so, with the sizes, and can be cancelled', async ({ skip }) => {
  const { page } = await openPage(skip)
  const { url } = await startScripted([filler(3500), calls('look', { echo: filler(1500) })], {
    summaries: [says('Never', { before: gate() })],
  })
  const user = reading(page)
  await page.goto(url)
  await user.send('One')
  await user.send('Two')
  await user.reaches('awaitingSummary', 'running')
  expect(await user.why()).toMatch(
    /Waiting for the background summary.*has 6,\d{3} tokens, over the limit of 6,000/s,
  )
  await user.press('Cancel')
  await user.reaches('idle', 'running')
  expect(await user.why()).toContain('was cancelled')
})

test('calls are approved and denied by keyboard, with reordering marks spelled out', async ({ skip }) => {
  const { page } = await openPage(skip)
  const { url, model } = await startScripted([
    calls('deploy', { to: 'a\u202eb' }),
    calls('deploy', {}),
    'Done',
  ])
  const user = reading(page)
  await page.goto(url)
  await user.send('Ship it')
  await user.reaches('awaitingApproval', 'none')
  expect(await user.why()).toContain('Waiting for approval of deploy')
  expect(await page.locator('.approval pre').innerText()).toContain('a\\u{202e}b')
  await page.keyboard.press('Shift+Tab')
  await page.keyboard.press('Enter')
  await expect.poll(() => page.locator('.approval pre').allTextContents()).toEqual(['{}'])
  for (const key of ['Shift+Tab', 'Shift+Tab', 'Enter']) await page.keyboard.press(key)
  await expect.poll(user.transcript).toContain('Done')
  const results = model.requests.at(-1).messages.filter(({ role }) => role === 'tool')
  expect(results.map(({ content }) => content)).toEqual(['deployed', expect.stringContaining('denied')])
})

test("markup in a reply, a call, a result or a session's id shows as text", async ({ skip }) => {
  const { page, errors } = await openPage(skip)
  const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
  const { url } = await startScripted([calls('look', { echo: markup }), markup])
  const user = reading(page)
  await page.goto(`${url}#${new URLSearchParams({ session: markup })}`)
  await user.send(markup)
  await expect.poll(() => page.locator('.said').allTextContents()).toEqual([markup, markup])
  await page.locator('.result summary').click()
  await expect.poll(() => page.locator('.inside').innerText()).toBe(markup)
  await expect.poll(() => page.locator('nav b').allTextContents()).toEqual([markup])
  expect(await page.locator('#root :is(img, script)').count()).toBe(0)
  expect(await page.title()).toBe('turnwise')
  expect(errors).toEqual([])
})

test('a subagent shows under its parent, and the theme follows the system until one is chosen', async ({
  skip,
}) => {
  const { page } = await openPage(skip)
  const store = tempStore()
  const scout = defineAgent({ model: scriptedModel(['Found it'], { contextWindow: 9000 }), builtins: false })
  const model = scriptedModel([calls('scout', { prompt: 'Go and look' }), 'Done'])
  const { session, harness } = await start({ model, subagents: { scout } }, { store })
  await session.send('Delegate')
  const [child] = (await harness.list({ parent: 's' })).sessions
  expect((await (await harness.read(child.id)).state()).budget.window).toBe(9000)
  const user = reading(page)
  await page.goto((await startScripted([], {}, ['--store', store])).url)
  await page.locator('nav li li a').click()
  await expect.poll(user.transcript).toMatch(/^Go and look\s+Found it$/)
  await expect.poll(() => page.getByRole('textbox').count()).toBe(0)

  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor)
  const light = await background()
  await page.emulateMedia({ colorScheme: 'dark' })
  expect(await background()).not.toBe(light)
  await page.getByLabel('Theme').selectOption('light')
  expect(await background()).toBe(light)
})

test('a session that another process runs is followed, and a message that it refuses is kept', async ({
  skip,
}) => {
  const { page } = await openPage(skip)
  const store = tempStore()
  const before = gate()
  const { session } = await start({ model: scriptedModel([says('From elsewhere', { before })]) }, { store })
  const user = reading(page)
  await page.goto((await startScripted([], {}, ['--store', store])).url)
  await user.reaches('idle', 'none')
  await page.getByText('Send a message to start').waitFor()
  await session.submit('Hello')
  await user.reaches('callingModel', 'none')
  before.open()
  await expect.poll(user.transcript).toContain('From elsewhere')
  await user.send('Mine')
  await page.getByRole('alert').waitFor()
  expect(await page.getByRole('textbox').inputValue()).toBe('Mine')
})

test('a session of 5,000 steps opens at its end, and only what is in view is rendered', async ({ skip }) => {
  const { page, errors } = await openPage(skip)
  const store = tempStore()
  await storeLongSession(store, 5000)
  const user = reading(page)
  await page.goto((await startScripted([], {}, ['--store', store])).url)
  await expect.poll(user.transcript).toContain('Answer 5000')
  await page.getByRole('region', { name: 'Transcript', exact: true }).press('Home')
  await expect.poll(user.transcript).toContain('Request 1\n')
  await page.keyboard.press('End')
  await expect.poll(user.transcript).toContain('Answer 5000')
  await page.getByRole('slider').fill('10000')
  await expect.poll(user.context).toMatch(/Summary.*Step 2\d{3}/s)
  expect(await page.locator('#root *').count()).toBeLessThan(2000)
  expect(errors).toEqual([])
}, 180_000)

test('with no model, the labelled tour plays to its end and leaves the folder alone', async ({ skip }) => {
  const { page, errors } = await openPage(skip)
  const cwd = tempFolder()
  await page.goto((await startDev([], { cwd })).url)
  await page.getByText('Scripted tour').waitFor()
  await page.getByRole('button', { name: 'Approve' }).click({ timeout: 90_000 })
  await page.locator('.said:not(.draft)', { hasText: 'That ends the tour' }).waitFor({ timeout: 90_000 })
  expect(await page.locator('.state.visited').allTextContents()).toEqual(
    expect.arrayContaining([
      'dispatchingTools',
      'awaitingApproval',
      'retrying',
      'awaitingSummary',
      'compacting',
      'running',
      'ready',
    ]),
  )
  expect(readdirSync(cwd)).toEqual([])
  expect(errors).toEqual([])
}, 180_000)
