import { execFile } from 'node:child_process'
import { dirname, resolve } from 'node:path'
import { expandHome, findProgram } from '../paths.js'

/** One git setting. `path` is its value, read as the path that git would take it for. */
export interface GitSetting {
  key: string
  value: string
  path: string
}

/** The settings that the user's own git has in `folder`, the strongest last. Listing them runs no hook. */
export async function gitSettings(folder: string, workspace: string): Promise<GitSetting[]> {
  const git = findProgram('git', workspace)
  if (!git) return []
  const listing = await new Promise<string>((done) => {
    const args = ['-C', folder, 'config', '--list', '--null', '--show-origin']
    execFile(git, args, { timeout: 5000 }, (_error, stdout) => done(stdout))
  })
  return [...listing.matchAll(/file:([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g)].map(
    ([, file = '', key = '', value = '']) => {
      const base = key.startsWith('include') ? dirname(resolve(folder, file)) : folder
      return { key, value, path: resolve(base, expandHome(value)) }
    },
  )
}
