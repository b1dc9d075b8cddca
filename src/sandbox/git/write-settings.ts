import { mkdirSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join } from 'node:path'
import { literalGlob } from '../glob-pattern.js'
import type { Mask } from '../masks.js'
import { realPath, smallText } from '../paths.js'
import { DATA_FOLDER } from '../walls.js'
import type { GitSetting } from './read-settings.js'

const SHARED_SETTINGS = ['user.name', 'user.email', 'init.defaultbranch', 'core.autocrlf']

const quoted = (value: string) => `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`

/** Writes the settings that git has in the sandbox: the user's name, and blindness to what is hidden. */
export function writeGitSettings(folder: string, user: GitSetting[], masks: Mask[]): void {
  const setting = (key: string) => user.findLast((entry) => entry.key === key)
  const usersExcludes = realPath(setting('core.excludesfile')?.path ?? join(homedir(), '.config/git/ignore'))
  const excludes = [
    // A repository's own config can name any file, so only a file that is named as an ignore list is copied.
    /ignore|exclude/.test(basename(usersExcludes)) ? smallText(usersExcludes) : '',
    `.env\n.env.*\n!.env.example\n${DATA_FOLDER}/`,
    ...masks.flatMap(({ gitPath }) => (gitPath ? `/${literalGlob(gitPath)}` : [])),
  ]
  const attributes = masks
    .flatMap(({ tracked }) => tracked)
    .map(({ gitPath }) => `${quoted(`/${literalGlob(gitPath)}`)} filter=hidden`)
  const settings = {
    ...Object.fromEntries(SHARED_SETTINGS.map((key) => [key, setting(key)?.value])),
    'core.excludesFile': join(folder, 'ignore'),
    'core.attributesFile': join(folder, 'attributes'),
    // To git, a mask holds what the index holds.
    'filter "hidden".clean': 'cat >/dev/null; git cat-file blob :%f',
    'filter "hidden".smudge': 'cat',
    'filter "hidden".required': 'true',
  }
  const config = Object.entries(settings).flatMap(([key, value]) =>
    value === undefined ? [] : `[${key.replace('.', ']\n\t')} = ${quoted(value)}`,
  )
  mkdirSync(folder, { recursive: true })
  for (const [name, lines] of Object.entries({ config, attributes, ignore: excludes }))
    writeFileSync(join(folder, name), `${lines.join('\n')}\n`)
}
