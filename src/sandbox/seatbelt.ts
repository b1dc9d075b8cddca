import { GIT_CONTROLS } from './git/control-paths.js'
import { literal } from './glob-pattern.js'
import { foldersBetween } from './paths.js'
import { DATA_FOLDER, deniedPattern, type Walls } from './walls.js'

export const SEATBELT = '/usr/bin/sandbox-exec'

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))`

const NETWORK = `(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.trustd.agent"))`

// Metadata stays readable: git needs it to see that a hidden file has not changed.
const READ = 'file-read-data file-read-xattr file-map-executable'
const WRITE = 'file-write* file-link'

const text = (value: string) => `"${value.replace(/["\\]/g, '\\$&')}"`
const subpath = (path: string) => `(subpath ${text(path)})`
const exactly = (path: string) => `(literal ${text(path)})`
const regex = (pattern: string) => `(regex ${text(pattern)})`
/** Mac disks usually ignore letter case, and Seatbelt's patterns do not. */
const anyCase = (name: string) =>
  literal(name).replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`)

/** The Seatbelt profile for some walls. Of the rules that match, the last one holds. */
export function seatbeltProfile(walls: Walls, network: boolean): string {
  const { workspace, temp } = walls
  const inWorkspace = (rest: string) => regex(`^${literal(workspace)}/([^/]+/)*${rest}`)
  const layers = [
    ...walls.hidden.map((path) => ({ path, rule: `deny ${READ} ${WRITE}` })),
    ...walls.readable.map((path) => ({ path, rule: `allow ${READ}` })),
    ...[workspace, temp].map((path) => ({ path, rule: `allow ${READ} ${WRITE}` })),
  ].sort((a, b) => a.path.length - b.path.length)
  const envFile = [
    regex(`/${anyCase('.env')}(\\.[^/]*)?$`),
    ...[
      '(vnode-type DIRECTORY)',
      regex('/\\.env\\.example$'),
      subpath(temp),
      ...walls.revealed.map(exactly),
    ].map((exception) => `(require-not ${exception})`),
  ]
  const controls = GIT_CONTROLS.map(anyCase).join('|')
  const git = anyCase('.git')
  // Renaming a folder would carry a guarded path out from under its rule.
  const guarded = [...walls.hidden, ...walls.readOnly, ...walls.denied.map(({ folder }) => `${folder}/*`)]
  const pinned = new Set([workspace, ...guarded.flatMap((path) => foldersBetween(workspace, path))])

  return [
    BASE,
    ...(network ? [NETWORK] : []),
    ...layers.map(({ path, rule }) => `(${rule} ${subpath(path)})`),
    `(deny ${READ} ${WRITE} (require-all ${envFile.join(' ')}))`,
    `(deny ${READ} ${WRITE} ${inWorkspace(`${anyCase(DATA_FOLDER)}(/|$)`)})`,
    ...walls.denied.map((rule) => `(deny ${READ} ${WRITE} ${regex(deniedPattern(rule))})`),
    `(deny ${WRITE} ${inWorkspace(`${git}$`)})`,
    `(deny ${WRITE} ${inWorkspace(`${git}/((modules|worktrees)/.+/)?(${controls})(/|$)`)})`,
    ...walls.readOnly.map((path) => `(deny ${WRITE} ${subpath(path)})`),
    `(deny file-write-unlink ${[...pinned].map(exactly).join(' ')})`,
  ].join('\n')
}
