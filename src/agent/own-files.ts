import { dirname, resolve } from 'node:path'
import { entryAt, isWithinAny, realPath } from '../sandbox/paths.js'
import type { Agent } from './define-agent.js'
import type { AgentSettings } from './options.js'
import { skillFiles } from './skills/find-skills.js'

/** What a session's sandbox may read and never write. Code outside the workspace stays out of sight, as it may hold keys. */
export function readOnlyPaths({ settings }: Agent, workspace: string): string[] {
  const { ownFiles, skills } = settings
  const loadedByApp = [...ownFiles, ...skills, ...mcpPrograms(settings)].map((path) => resolve(path))
  if (loadedByApp.length === 0) return []
  const workspaces = [workspace, realPath(workspace)]
  return [
    ...loadedByApp.filter((path) => isWithinAny(workspaces, path) || isWithinAny(workspaces, realPath(path))),
    ...skillFiles(skills).map((file) => dirname(file)),
  ]
}

/** The scripts that MCP servers run from, outside the sandbox. */
function mcpPrograms({ mcp }: AgentSettings): string[] {
  return Object.values(mcp).flatMap(({ command, args = [], cwd = '.' }) =>
    [command ?? '', ...args.filter((arg) => /\.([cm]?[jt]s|py|rb|sh|php|jar)$/.test(arg))]
      .map((path) => resolve(cwd, path))
      .filter((path) => entryAt(path)?.isDirectory() === false),
  )
}
