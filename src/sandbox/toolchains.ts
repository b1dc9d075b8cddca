import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { entryAt, isWithin, isWithinAny, pathEntries, realPath } from './paths.js'

const SYSTEM_FOLDERS = {
  linux: '/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /sys/devices/system/cpu',
  darwin:
    '/usr /bin /sbin /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple ' +
    '/Library/Developer /Library/Frameworks /Library/Java /Applications/Xcode.app /nix/store ' +
    '/private/var/db/timezone /private/var/db/dyld /private/var/select',
}

/** Apps are deployed and registry tokens are kept in these parts of the system folders. */
export const PRIVATE_SYSTEM_FOLDERS = [
  '/usr/src',
  '/usr/local/src',
  '/usr/etc',
  '/usr/local/etc',
  '/usr/local/var',
]

// Much of /etc is secret, and an app that runs as root owns all of it.
const PUBLIC_SETTINGS =
  /^(alternatives|ca-certificates.*|crypto-policies|debian_version|fonts|gai\.conf|group|host\.conf|hosts|java.*|ld[.-].*|locale.*|localtime|magic|mime\.types|nsswitch\.conf|os-release|passwd|perl|php|protocols|python.*|R|resolv\.conf|services|shells|terminfo|timezone)$/
const PUBLIC_SETTINGS_BELOW =
  'ssl/certs ssl/cert.pem ssl/openssl.cnf pki/ca-trust pki/tls/certs pki/tls/cert.pem maven/m2.conf maven/logging'

// What programs need from beside their bin folder. Credentials (etc/npmrc, credentials.toml) are not listed.
const TOOLCHAIN_PARTS =
  'bin lib lib64 libexec include share pyvenv.cfg versions version pyenv.d rbenv.d installs plugins tools Cellar opt boot'
// A Go or Java installation, known by one of these, is needed whole.
const WHOLE_TOOLCHAIN_MARKS = ['pkg/tool', 'lib/modules']

const existing = (folder: string, names: string) =>
  names
    .split(' ')
    .map((name) => join(folder, name))
    .filter((path) => existsSync(path))

/** The system's programs, libraries and public settings. Some may be symlinks. */
export function systemPaths(): string[] {
  if (process.platform === 'win32') return []
  const settings = readdirSync('/etc').filter((name) => PUBLIC_SETTINGS.test(name))
  return [
    ...existing('/', SYSTEM_FOLDERS[process.platform === 'darwin' ? 'darwin' : 'linux']),
    ...existing('/etc', [...settings, PUBLIC_SETTINGS_BELOW].join(' ')),
  ]
}

function partsBeside(bin: string, home: string): string[] {
  const prefix = dirname(bin)
  if (!/^(s?bin|shims)$/.test(basename(bin)) || isWithin(prefix, home)) return []
  // ~/.local/share holds keyrings and every app's data.
  if (prefix === join(home, '.local')) return existing(prefix, 'lib')
  if (prefix === join(home, '.cargo')) return existing(home, '.rustup')
  if (WHOLE_TOOLCHAIN_MARKS.some((mark) => existsSync(join(prefix, mark)))) return [prefix]
  return existing(prefix, TOOLCHAIN_PARTS)
}

/** pipx, uv and npm link their programs into a bin folder from installations elsewhere. */
function linkedPrograms(bin: string, home: string): string[] {
  return readdirSync(bin, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink() && existsSync(join(bin, entry.name)))
    .map((entry) => realPath(join(bin, entry.name)))
    .filter((program) => (entryAt(program)?.mode ?? 0) & 0o100 && entryAt(program)?.isFile())
    .flatMap((program) => [program, ...partsBeside(dirname(program), home)])
}

/** What makes the programs on the app's PATH work, beyond the system folders. */
export function toolchainPaths(workspaces: string[], system: string[]): string[] {
  const home = realPath(homedir())
  return pathEntries()
    .filter((bin) => !isWithinAny(workspaces, bin) && existsSync(bin))
    .map(realPath)
    .filter((bin) => entryAt(bin)?.isDirectory() && !isWithinAny([...system, ...workspaces], bin))
    .flatMap((bin) => [
      bin,
      ...partsBeside(bin, home),
      ...(isWithin(home, bin) ? linkedPrograms(bin, home) : []),
    ])
    .map(realPath)
    .filter((path) => ![home, ...workspaces].some((inner) => isWithin(path, inner)))
}
