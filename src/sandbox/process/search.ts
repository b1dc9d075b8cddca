import { statSync } from 'node:fs'
import { relative, sep } from 'node:path'
import { literalGlob } from '../glob-pattern.js'
import { isWithin } from '../paths.js'
import type { ProcessSetup } from '../protocol.js'
import { DATA_FOLDER, grantFor, type Walls } from '../walls.js'
import { requireRegular } from './files.js'

/** Globs for every ending but `word`. A glob that lets a file back in would override .gitignore too. */
const everythingBut = (word: string): string[] => [
  ...[...word].flatMap((letter, at) => [word.slice(0, at), `${word.slice(0, at)}[!${letter}]*`]),
  `${word}?*`,
]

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

/** Adds to a search what keeps it away from hidden files. `target` is a real path that may be read. */
export function ripgrepArguments(
  args: string[],
  target: string,
  { workspace, walls }: ProcessSetup,
): string[] {
  const entry = statSync(target)
  if (!entry.isDirectory()) requireRegular(entry)
  const hidden = walls ? hiddenGlobs(walls, target).map((glob) => `--iglob=!${glob}`) : []
  const path = isWithin(workspace, target) ? relative(workspace, target) : target
  return [...args, ...hidden, '--no-follow', '--', ...(path ? [path === '-' ? './-' : path] : [])]
}
