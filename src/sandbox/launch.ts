import { mkdirSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import { rgPath } from '@vscode/ripgrep'
import { bubblewrapMounts, pathsToMask, probeBubblewrap, tryRunning } from './bubblewrap.js'
import { Connection, type Launch } from './connection.js'
import { commandEnvironment } from './environment.js'
import { gitLimit, inheritedIgnoreRules, outerRepository } from './git/outer-repository.js'
import { gitSettings } from './git/read-settings.js'
import { writeGitSettings } from './git/write-settings.js'
import { Guard } from './guard/guard.js'
import { planMasks, writeMasks } from './masks.js'
import type { BackendName } from './options.js'
import { findProgram, realPath } from './paths.js'
import { planWalls } from './plan-walls.js'
import { GUARD_FILE } from './private-folder.js'
import type { ProcessSetup } from './protocol.js'
import { SEATBELT, seatbeltProfile } from './seatbelt.js'
import type { SessionSandboxSetup } from './session-sandbox.js'

const SCRIPT = fileURLToPath(new URL('sandbox-process.js', import.meta.url))
const NODE = realPath(process.execPath)
const PROGRAMS = [NODE, join(NODE, '../../lib'), rgPath, dirname(SCRIPT), join(SCRIPT, '../../package.json')]

/** A back end that is known to run here, with the program and flags that wall it in. */
export interface Probed {
  backend: BackendName
  program?: string
  flags: string[]
}

const bubblewrapFlags = new Map<string, string[]>()

/** Throws if the back end cannot run here. */
export async function probe(backend: BackendName, workspace: string): Promise<Probed> {
  if (backend === 'seatbelt') {
    const failure = await tryRunning(SEATBELT, ['-p', '(version 1)(allow default)', '/usr/bin/true'])
    if (failure) throw new Error(failure)
  }
  if (backend !== 'bubblewrap') return { backend, flags: [] }
  const program = findProgram('bwrap', workspace)
  if (!program) throw new Error('bwrap is not on PATH')
  const flags = bubblewrapFlags.get(program) ?? (await probeBubblewrap(program))
  bubblewrapFlags.set(program, flags)
  return { backend, program, flags }
}

/** The virtual shell's own code runs outside any OS sandbox, so the model must not be able to rewrite it. */
const installedCode = () => {
  const at = SCRIPT.indexOf(`${sep}node_modules${sep}`)
  return at < 0 ? [] : [join(SCRIPT.slice(0, at), 'node_modules')]
}

/** Prepares a back end in `folder`, which is private to the session. `connect` starts a process in it. */
export function prepare({ backend, program, flags }: Probed, session: SessionSandboxSetup, folder: string) {
  const { network, env } = session.options
  const [temp, git] = [join(folder, 'tmp'), join(folder, 'git')]
  for (const path of [join(temp, 'home'), git]) mkdirSync(path, { recursive: true })
  const virtual = backend === 'virtual'
  const mounts = backend === 'bubblewrap'
  const readOnly = [...session.readOnly, ...(virtual ? installedCode() : [])]
  const workspace = realPath(session.workspace)
  const outer = outerRepository(workspace)
  const plan = planWalls({ ...session, readOnly }, temp, virtual ? undefined : [...PROGRAMS, git], outer)
  const inheritedIgnore = join(git, 'inherited-ignore')
  if (outer) writeFileSync(inheritedIgnore, inheritedIgnoreRules(outer, workspace).join('\n'))
  plan.walls.hidden.push(folder)
  const guard = new Guard(plan.walls, plan.surveyed, readOnly, mounts)
  const tempDir = mounts || virtual ? '/tmp' : temp
  const places = { TMPDIR: tempDir, HOME: `${tempDir}/home`, GIT_CONFIG_SYSTEM: join(git, 'config') }
  const setup: ProcessSetup = {
    workspace,
    temp: mounts ? '/tmp' : temp,
    env: commandEnvironment(env, backend === 'host' ? { TMPDIR: temp, HOME: homedir() } : places),
    ripgrep: realPath(rgPath),
    inheritedIgnore: outer && inheritedIgnore,
    virtual,
    ownsAllProcesses: mounts,
  }

  async function wallIn(): Promise<Launch & Pick<ProcessSetup, 'walls'>> {
    if (backend === 'host') return { program: NODE, args: [SCRIPT] }
    const { walls, envFiles, repositories } = await guard.fit()
    if (virtual) return { program: NODE, args: [SCRIPT], walls }
    const masks = planMasks(pathsToMask(walls, envFiles), [
      ...repositories,
      ...(outer ? [join(outer.top, '.git')] : []),
    ])
    writeGitSettings(git, await gitSettings(workspace, workspace), masks)
    if (!program)
      return { program: SEATBELT, args: ['-p', seatbeltProfile(walls, network), NODE, SCRIPT], walls }
    writeFileSync(join(folder, GUARD_FILE), guard.save())
    return {
      program,
      args: [...flags, ...(network ? ['--share-net'] : []), '--args', '3', NODE, SCRIPT],
      extraInput: `${bubblewrapMounts(walls, writeMasks(masks, join(folder, 'masks'))).join('\0')}\0`,
      walls: { ...walls, temp: '/tmp' },
    }
  }

  async function connect(): Promise<Connection> {
    mkdirSync(workspace, { recursive: true })
    const { walls, ...launch } = await wallIn()
    const connection = new Connection(launch, workspace)
    await connection.call({ op: 'setup', setup: { ...setup, walls } })
    return connection
  }

  const wallsInGit = outer && !virtual && backend !== 'host'
  return {
    connect,
    tempDir,
    guard: mounts ? guard : undefined,
    gitLimit: wallsInGit ? gitLimit(outer, [workspace, ...plan.walls.readable]) : undefined,
  }
}
