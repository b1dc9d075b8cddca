import { calls, gate, says } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { served } from '../cli/command.js'
import { openPage } from '../support/browser.js'
import { inRepository, startListening } from './process.js'

test('the React chat keeps its reply through a reload in mid-stream, and answers an approval', async ({
  skip,
}) => {
  const { page, errors } = await openPage(skip)
  const during = gate()
  const { model, url } = await served([
    says(['The <b>first</b> ', 'half'], { during }),
    calls('announce', { text: 'Lunch' }),
    'Announced.',
  ])
  const env = { BASE_URL: url, MODEL: 'scripted', PORT: '0' }
  const server = await startListening([inRepository('examples/react-chat/server.js')], {
    command: [process.execPath],
    env,
  })
  const log = () => page.locator('[role=log] p').allTextContents()
  const send = async (text) => {
    await page.getByLabel('Message').fill(text)
    await page.keyboard.press('Enter')
  }

  await page.goto(server.url)
  await send('Hello')
  await expect.poll(log).toEqual(['Hello', 'The <b>first</b> half'])
  await page.reload()
  await expect.poll(() => page.locator('.draft').allTextContents()).toEqual(['The <b>first</b> half'])
  during.open()
  await expect.poll(() => page.locator('output').textContent()).toBe('idle')
  expect(await log()).toEqual(['Hello', 'The <b>first</b> half'])

  await send('Announce lunch')
  await page.getByRole('button', { name: 'Approve' }).click()
  await expect.poll(async () => (await log()).slice(-2)).toEqual(['Printed.', 'Announced.'])
  await expect.poll(() => server.output.stdout).toContain('Announcement: "Lunch"')
  expect([errors, model.requests.length]).toEqual([[], 3])
}, 120_000)
