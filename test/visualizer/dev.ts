import { execSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { served, startTurnwise } from '../cli/command.js'

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** Runs `turnwise dev` until the test ends. `addresses` has each URL that it printed, by its label. */
export async function startDev(args = [], options = {}) {
  if (!existsSync(inRepository('dist/visualizer.js')))
    execSync('npm run build:page', { cwd: inRepository('') })
  const command = startTurnwise(['dev', ...args], options)
  await expect
    .poll(() => (command.child.exitCode === null ? command.output.stdout : command.output.stderr))
    .toMatch(/token=.*\n$/)
  const addresses = Object.fromEntries(
    [...command.output.stdout.matchAll(/^(\w+): +(\S+)$/gm)].map(([, name, url]) => [name, url]),
  )
  const { origin, searchParams } = new URL(addresses.Visualizer)
  return { ...command, addresses, url: addresses.Visualizer, origin, token: searchParams.get('token') }
}

/** The same, with agent.js and a scripted model. */
export async function startScripted(script, modelOptions = {}, args = []) {
  const { model, flags } = await served(script, modelOptions)
  return {
    model,
    ...(await startDev(['--agent', inRepository('test/visualizer/agent.js'), ...flags, ...args])),
  }
}

/** The page as a user reads and works it. */
export function reading(page) {
  const lit = () => page.locator('.state[aria-current=true]').allTextContents()
  const text = (label) => page.getByRole('region', { name: label, exact: true }).innerText()
  return {
    lit,
    why: () => page.locator('.why').innerText(),
    transcript: () => text('Transcript'),
    context: () => text('What the model sees'),
    reaches: (...states) => expect.poll(lit).toEqual(states),
    press: (name) => page.getByRole('button', { name, exact: true }).click(),
    async send(message) {
      await page.getByRole('textbox', { name: 'Message' }).fill(message)
      await page.keyboard.press('Enter')
    },
  }
}
