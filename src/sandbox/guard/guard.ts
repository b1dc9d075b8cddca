import { existsSync, mkdirSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { attempt } from '../attempt.js'
import { gitControlPaths } from '../git/control-paths.js'
import { entryAt, isWithin, linkTarget, realPath } from '../paths.js'
import { grantFor, type Walls } from '../walls.js'
import { Survey } from './survey.js'
import { disarmRepository, type Reserved, restoreReserved, unlock } from './sweep.js'

/** Changes when a path is given another file, which takes away a mount on it. */
function identity(path: string): string[] {
  const entry = entryAt(path)
  return entry ? [`${path}\0${entry.ino}\0${entry.birthtimeMs}\0${linkTarget(path)}`] : []
}

/**
 * Fits walls to the files that are really there, and follows them as they change. Repositories that appear
 * while no command runs are the user's, and are walled. The others are the model's, and are disarmed.
 */
export class Guard {
  private readonly survey: Survey
  private readonly madeByCommands = new Set<string>()
  private repositories: string[] = []
  private controls: string[] = []
  private reserved: Reserved = []
  private walled = new Set<string>()

  constructor(
    private readonly planned: Walls,
    surveyed: string[],
    private readonly ownFiles: string[],
    /** Mounts need the walls kept up to date. Rules that go by name do not. */
    private readonly mounts: boolean,
  ) {
    this.survey = new Survey(planned, surveyed, mounts)
  }

  /** The walls for a new sandbox process, and the `.env` files in them. */
  async fit(): Promise<{ walls: Walls; envFiles: string[]; repositories: string[] }> {
    const { planned, survey } = this
    const inWorkspace = (path: string) => path !== planned.workspace && isWithin(planned.workspace, path)
    await survey.refresh()
    this.repositories = this.usersRepositories()
    const controls = [...this.ownFiles]
    for (const found of this.repositories) controls.push(...(await gitControlPaths(found, planned.workspace)))
    if (this.mounts) this.makeHookFolders()
    const places = controls.flatMap((path) => [join(realPath(dirname(path)), basename(path)), realPath(path)])
    this.controls = [...new Set(places)].filter(inWorkspace)
    const unmountable = this.controls.filter((path) => entryAt(path)?.isSymbolicLink() ?? true)
    this.reserved = unmountable.map((path) => ({ path, target: linkTarget(path) }))
    this.walled = new Set(this.identities())

    const linked = survey.found('env').filter((path) => linkTarget(path) && existsSync(path))
    const targets = linked.map(realPath).filter((path) => entryAt(path)?.isFile() && grantFor(planned, path))
    const walls = {
      ...planned,
      readOnly: [...planned.readOnly, ...this.controls],
      hidden: [...planned.hidden, ...survey.found('secret', 'unlisted'), ...targets],
    }
    return { walls, envFiles: survey.found('env'), repositories: this.repositories }
  }

  /** Whether something has appeared or been replaced that the running process's mounts do not cover. */
  async isOutgrown(): Promise<boolean> {
    await this.survey.refresh()
    return this.identities().some((entry) => !this.walled.has(entry))
  }

  /** Undoes what commands did where no mount could stop them. Returns the paths. */
  async sweep(): Promise<string[]> {
    const { survey, planned } = this
    await survey.refresh()
    // A folder that can be entered but not listed would keep a repository from the survey, and not from git.
    const unlisted = survey.found('unlisted').filter((path) => !this.walled.has(identity(path)[0] ?? ''))
    const entered = unlisted.filter(
      (path) => isWithin(planned.workspace, path) && (entryAt(path)?.mode ?? 0) & 0o100,
    )
    if (entered.flatMap((path) => attempt(() => unlock(path)) ?? []).length > 0) return this.sweep()

    const all = this.allRepositories()
    const made = all.filter((found) => !this.repositories.includes(found))
    for (const found of made) this.madeByCommands.add(found)
    const undone = [
      ...this.restoreAllReserved(),
      ...made.flatMap((found) => attempt(() => disarmRepository(found, all)) ?? []),
    ]
    return undone.map((path) => relative(planned.workspace, path))
  }

  /** What another process needs in order to sweep in this one's place. */
  save(): string {
    const { planned, repositories, reserved } = this
    return JSON.stringify({ planned, repositories, reserved, walled: [...this.walled] })
  }

  static async sweepFrom(saved: string): Promise<void> {
    const { planned, repositories, reserved, walled } = JSON.parse(saved)
    const guard = new Guard(planned, [planned.workspace], [], false)
    Object.assign(guard, { repositories, reserved, walled: new Set(walled) })
    // The survey takes a while, and the app may soon be back to load its own files.
    guard.restoreAllReserved()
    await guard.sweep()
  }

  close(): void {
    this.survey.close()
  }

  private restoreAllReserved(): string[] {
    return this.reserved.flatMap((entry) => attempt(() => restoreReserved(entry)) ?? [])
  }

  private allRepositories(): string[] {
    const isGitFolder = (folder: string) =>
      ['objects', 'commondir'].some((name) => entryAt(join(folder, name)))
    return this.survey
      .found('git')
      .filter((found) => basename(found) !== 'HEAD' || isGitFolder(dirname(found)))
  }

  private usersRepositories(): string[] {
    return this.allRepositories().filter((found) => !this.madeByCommands.has(found))
  }

  private makeHookFolders(): void {
    for (const found of this.repositories)
      if (entryAt(found)?.isDirectory() && !entryAt(join(found, 'hooks')))
        attempt(() => mkdirSync(join(found, 'hooks')))
  }

  private identities(): string[] {
    const { survey, planned } = this
    const paths = [planned.workspace, ...planned.hidden, ...this.controls]
    return [
      ...[...paths, ...survey.found('env', 'secret', 'unlisted')].flatMap(identity),
      ...this.usersRepositories(),
    ]
  }
}
