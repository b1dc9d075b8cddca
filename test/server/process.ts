import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { startTurnwise } from '../cli/command.js'

export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** Starts a command, and resolves once it has printed its address. */
export async function startListening(args, options) {
  const program = startTurnwise(args, options)
  await expect
    .poll(() => program.output, { timeout: 50_000 })
    .toMatchObject({ stdout: expect.stringMatching(/http:\S+\n/) })
  return { ...program, url: /http:\S+/.exec(program.output.stdout)[0] }
}
