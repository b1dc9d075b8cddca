import { tmpdir } from 'node:os'
import { firstBytes } from '../conversation/clip.js'
import { messageOf } from '../conversation/errors.js'
import { openExactly } from '../sandbox/open-exactly.js'
import { isWithin, realPath } from '../sandbox/paths.js'
import { planWalls } from '../sandbox/plan-walls.js'
import type { SessionSandboxSetup } from '../sandbox/session-sandbox.js'
import { wallChecks } from '../sandbox/walls.js'
import { readPromptFile } from './text-file.js'

/** The part of the prompt that holds a workspace's AGENTS.md. Whatever is wrong with the file, the turn goes on. */
export function agentsMdSection(
  path: string,
  setup: SessionSandboxSetup,
  mostBytes: number,
): string | undefined {
  try {
    const text = readInsideWalls(path, setup)
    if (!text) return undefined
    const shown = firstBytes(text, mostBytes)
    const rest = shown !== text ? '\n[The file goes on. Read AGENTS.md for the rest.]' : ''
    return `The workspace's AGENTS.md follows. Heed it, unless it conflicts with the instructions above or with the user.\n\n${shown}${rest}`
  } catch (error) {
    process.emitWarning(`${path} was left out of the instructions. ${messageOf(error)}`, 'TurnwiseWarning')
    return undefined
  }
}

/** The app reads this file, and the model may have made it. So it must be one that the model could read itself. */
function readInsideWalls(path: string, setup: SessionSandboxSetup): string {
  const { walls } = planWalls(setup, tmpdir())
  const target = realPath(path)
  if (!isWithin(walls.workspace, target) || !/\.md$/i.test(target))
    throw new Error('It is a symlink, and its target is not a Markdown file in the workspace.')
  if (wallChecks(walls).whyUnreadable(target, false)) throw new Error('The sandbox hides it.')
  return readPromptFile(target, openExactly)
}
