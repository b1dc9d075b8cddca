import { type Dirent, type FSWatcher, type Stats, watch } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { basename, sep } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { entryAt, isWithin } from '../paths.js'
import { DATA_FOLDER, type Walls, wallChecks } from '../walls.js'

// The kernel drops events without a word once 16,384 are waiting.
const MAX_TRUSTED_EVENTS = 8000
const INNER_GIT_HEAD = /\/\.git\/(worktrees|modules)\/.+\/HEAD$/s

/** An `env` is hidden by its own name, a `secret` by its place. A `git` is a `.git`, or a git folder in one. */
type Finding = 'env' | 'secret' | 'unlisted' | 'git'

/** Knows where the hidden files and repositories are. It watches each folder, so staying right costs little. */
export class Survey {
  private readonly findings = new Map<string, Finding>()
  private readonly watchers = new Map<string, FSWatcher>()
  private readonly changed = new Set<string>()
  private readonly checks: ReturnType<typeof wallChecks>
  private events = Number.POSITIVE_INFINITY

  constructor(
    private readonly walls: Walls,
    private readonly roots: string[],
    private watching: boolean,
  ) {
    this.checks = wallChecks(walls)
  }

  found(...kinds: Finding[]): string[] {
    return [...this.findings].filter((finding) => kinds.includes(finding[1])).map(([path]) => path)
  }

  /** Takes in every change made before this call. */
  async refresh(): Promise<void> {
    // Only the second turn of the event loop is sure to have polled for events.
    await setImmediate()
    await setImmediate()
    const trusted = this.watching && this.events < MAX_TRUSTED_EVENTS
    const paths = trusted ? [...this.changed] : this.roots
    this.changed.clear()
    this.events = 0
    for (const path of paths) this.forget(path)
    await Promise.all(paths.map((path) => this.visit(path, entryAt(path))))
  }

  close(): void {
    this.watching = false
    for (const watcher of this.watchers.values()) watcher.close()
    this.watchers.clear()
  }

  private forget(path: string): void {
    for (const found of this.findings.keys()) if (isWithin(path, found)) this.findings.delete(found)
    if (!this.watchers.has(path)) return
    for (const [folder, watcher] of this.watchers) {
      if (!isWithin(path, folder)) continue
      watcher.close()
      this.watchers.delete(folder)
    }
  }

  private visit(path: string, entry: Dirent | Stats | undefined): Promise<void> | undefined {
    if (!entry) return
    const name = 'name' in entry ? entry.name : basename(path)
    const isFolder = entry.isDirectory()
    if (path === this.walls.workspace) return this.enter(path)
    if (
      name === DATA_FOLDER ||
      this.checks.isDenied(path) ||
      (isFolder && this.walls.hidden.includes(path))
    ) {
      this.findings.set(path, 'secret')
      return isWithin(path, this.walls.workspace) ? this.enter(this.walls.workspace) : undefined
    }
    if (name[0] === '.' && this.checks.isEnvFile(path, isFolder)) this.findings.set(path, 'env')
    const isGit = name.toLowerCase() === '.git' || (name === 'HEAD' && INNER_GIT_HEAD.test(path))
    if (isGit && isWithin(this.walls.workspace, path)) this.findings.set(path, 'git')
    return isFolder ? this.enter(path) : undefined
  }

  private async enter(folder: string): Promise<void> {
    this.watch(folder)
    const entries = await readdir(folder, { withFileTypes: true }).catch((error) => {
      // What cannot be listed may hold a secret.
      if (entryAt(folder)?.isDirectory() || error.code !== 'ENOENT') this.findings.set(folder, 'unlisted')
      return []
    })
    const prefix = folder.endsWith(sep) ? folder : folder + sep
    await Promise.all(entries.flatMap((entry) => this.visit(prefix + entry.name, entry) ?? []))
  }

  private watch(folder: string): void {
    if (!this.watching || this.watchers.has(folder)) return
    try {
      const watcher = watch(folder, { persistent: false }, (event, name) => {
        if (
          this.events++ < MAX_TRUSTED_EVENTS &&
          (event === 'rename' || this.findings.get(folder + sep + name) === 'unlisted')
        )
          this.changed.add(name ? folder + sep + name : folder)
      })
      this.watchers.set(
        folder,
        watcher.on('error', () => this.close()),
      )
    } catch (error) {
      // With no watches left, each refresh looks at everything.
      if (!/^(ENOENT|EACCES)$/.test((error as NodeJS.ErrnoException).code ?? '')) this.close()
    }
  }
}
