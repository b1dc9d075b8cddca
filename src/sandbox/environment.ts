import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'
import type { SandboxSettings } from './options.js'
import { pathEntries, realPath } from './paths.js'

/** Nothing may wait for a terminal, an editor or a pager. */
const UNATTENDED = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'false',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  npm_config_update_notifier: 'false',
}

const HARMLESS = ['LANG', 'LC_ALL', 'TZ', 'JAVA_HOME', 'GOROOT', 'VIRTUAL_ENV', 'PYENV_VERSION']
const GIT_IDENTITY = ['GIT_AUTHOR_NAME', 'GIT_AUTHOR_EMAIL', 'GIT_COMMITTER_NAME', 'GIT_COMMITTER_EMAIL']

const fromApp = (names: string[]): Record<string, string> =>
  Object.fromEntries(
    names.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])),
  )

/** An `env` option as names and values. */
export const variablesOf = (env: SandboxSettings['env']): Record<string, string> =>
  Array.isArray(env) ? fromApp(env) : env

/** The environment of commands. Of the app's own it holds only what `env` names and a few harmless settings. */
export function commandEnvironment(env: SandboxSettings['env'], places: Record<string, string>) {
  const rustup = join(homedir(), '.rustup')
  const folders = pathEntries().filter((folder) => existsSync(folder))
  return {
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    PATH: [...new Set(folders.map(realPath))].join(delimiter),
    ...(existsSync(rustup) && { RUSTUP_HOME: rustup }),
    ...UNATTENDED,
    ...fromApp([...HARMLESS, ...GIT_IDENTITY]),
    ...places,
    ...variablesOf(env),
  }
}
