import { resolve } from 'node:path'
import { isWithinAny, realPath } from '../sandbox/paths.js'
import type { Agent } from './define-agent.js'

/** What a session's sandbox may read and never write. Code outside the workspace stays out of sight, as it may hold keys. */
export function readOnlyPaths({ settings }: Agent, workspace: string): string[] {
  if (settings.ownFiles.length === 0) return []
  const workspaces = [workspace, realPath(workspace)]
  return settings.ownFiles
    .map((path) => resolve(path))
    .filter((path) => isWithinAny(workspaces, path) || isWithinAny(workspaces, realPath(path)))
}
