import { randomUUID } from 'node:crypto'
import { rmSync, statSync, writeFileSync } from 'node:fs'
import { join, relative, sep } from 'node:path'
import { everythingBut, literalGlob } from '../glob-pattern.js'
import { entryAt, foldersBetween, isWithin } from '../paths.js'
import type { Outcome, ProcessSetup } from '../protocol.js'
import { DATA_FOLDER, grantFor, type Walls } from '../walls.js'
import { requireRegular } from './files.js'
import { type RunOptions, runProgram } from './run-program.js'

// A glob that let .env.example back in would override .gitignore too.
const HIDDEN_NAMES = [DATA_FOLDER, '.env', ...everythingBut('example').map((ending) => `.env.${ending}`)]

function hiddenGlobs(walls: Walls, target: string): string[] {
  const asGlob = (path: string) => literalGlob(path.replaceAll(sep, '/'))
  // ripgrep matches paths in its working folder from there, and all others whole.
  const anchored = (path: string) =>
    isWithin(walls.workspace, path) ? `/${asGlob(relative(walls.workspace, path))}` : `**${asGlob(path)}`
  const root = grantFor(walls, target) ?? target
  const below = (folder: string) => (isWithin(folder, walls.workspace) ? '**' : anchored(folder))
  return [
    ...HIDDEN_NAMES,
    ...walls.hidden.filter((path) => path !== root && isWithin(root, path)).map(anchored),
    ...walls.denied.map(({ folder, glob }) =>
      folder === walls.workspace && target === folder
        ? `/${glob}`
        : `${below(folder)}/${glob}`.replace('**/**/', '**/'),
    ),
  ]
}

/** Ignore files above the workspace are not its own: the one in .turnwise, for example, covers everything. */
function ignoreFiles(workspace: string, target: string): string[] {
  const isFile = (path: string) => entryAt(path)?.isFile()
  // --ignore-file reads a file's patterns as if it lay in the working folder, so it cannot serve for these.
  if (foldersBetween(workspace, target).some((folder) => isFile(join(folder, '.gitignore')))) return []
  const isBelow = target !== workspace && isWithin(workspace, target)
  const own = isBelow
    ? ['.git/info/exclude', '.gitignore', '.ignore'].filter((name) => isFile(join(workspace, name)))
    : []
  return ['--no-ignore-parent', ...own.map((name) => `--ignore-file=${name}`)]
}

/** Adds to a search what keeps it away from hidden files. `target` is a real path that may be read. */
function ripgrepArguments(
  args: string[],
  target: string,
  { workspace, walls, inheritedIgnore }: ProcessSetup,
): string[] {
  const entry = statSync(target)
  if (!entry.isDirectory()) requireRegular(entry)
  const hidden = walls ? hiddenGlobs(walls, target).map((glob) => `--iglob=!${glob}`) : []
  const path = isWithin(workspace, target) ? relative(workspace, target) : target
  return [
    ...args,
    ...hidden,
    ...(inheritedIgnore ? [`--ignore-file=${inheritedIgnore}`] : []),
    ...ignoreFiles(workspace, target),
    '--no-follow',
    '--',
    ...(path ? [path === '-' ? './-' : path] : []),
  ]
}

/** Runs ripgrep on `target`. */
export async function search(
  { args, only }: { args: string[]; only?: string },
  target: string,
  setup: ProcessSetup,
  options: RunOptions,
): Promise<Outcome> {
  const run = (all: string[]) =>
    runProgram(setup.ripgrep, ripgrepArguments(all, target, setup), setup, options)
  if (!only) return run(args)
  // The first ignore file gives way to every other rule, where --glob would override them all.
  const file = join(setup.temp, `only-${randomUUID()}`)
  writeFileSync(file, `*\n!*/\n!${only}\n`, { flag: 'wx' })
  try {
    return await run([`--ignore-file=${file}`, ...args])
  } finally {
    rmSync(file, { force: true })
  }
}
