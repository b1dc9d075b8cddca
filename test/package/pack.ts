import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' })

/** Gives every test `inject('tarball')` and `inject('gitUrl')`: the working tree as it would be published. */
export default function pack({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), 'turnwise-pack-'))
  const tarball = run('.', 'npm', 'pack', '--pack-destination', folder).trim().split('\n').at(-1)
  provide('tarball', join(folder, tarball))

  const repository = join(folder, 'turnwise')
  const files = run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')
  for (const file of files.filter(existsSync)) cpSync(file, join(repository, file))
  const git = (...args) =>
    run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args)
  git('init')
  git('add', '.')
  git('commit', '--no-gpg-sign', '-m', 'The working tree')
  provide('gitUrl', `git+${pathToFileURL(repository)}`)

  return () => rmSync(folder, { recursive: true, force: true })
}
