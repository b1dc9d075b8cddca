import { existsSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { drive } from '../tools/drive.js'
import { git, hasBubblewrap, repository, scratch, walled, writeFiles } from './setup.js'

beforeEach(() => {
  vi.stubEnv('HOME', scratch({ '.gitconfig': '[user]\nname = Test User\nemail = user@example.com\n' }))
  for (const who of ['AUTHOR', 'COMMITTER'])
    for (const what of ['NAME', 'EMAIL']) vi.stubEnv(`GIT_${who}_${what}`, undefined)
})
afterEach(() => vi.unstubAllEnvs())

test.each(walled)("git's hooks, its config and the name .git cannot be changed in %s", async (backend) => {
  const workspace = repository({})
  const { bash, read, write, edit, onDisk } = await drive({ workspace, sandbox: { backend } })
  const config = onDisk('.git/config')
  await read('.git/config')
  expect(await edit('.git/config', 'bare', 'x')).toContain('read-only')
  for (const path of ['.git/hooks/pre-commit', '.git/commondir', 'sub/.git'])
    expect(await write(path, 'x')).toContain('read-only')
  for (const command of [
    'echo x > .git/hooks/pre-commit',
    'echo x >> .git/config',
    'echo x > new; mv new .git/config',
    'mv .git/hooks .git/old',
    'mv .git old',
    'echo ../elsewhere > .git/commondir',
  ])
    await bash(command)
  expect(onDisk('.git/config')).toBe(config)
  for (const path of ['.git/hooks/pre-commit', '.git/old', 'old', '.git/commondir', 'sub'])
    expect(existsSync(join(workspace, path)), path).toBe(false)
})

describe.skipIf(!hasBubblewrap)('git in bubblewrap', () => {
  test('an agent fixes a bug, runs npm test and commits', async () => {
    const workspace = repository({
      'package.json': '{ "type": "module", "scripts": { "test": "node test.js" } }',
      'sum.js': 'export const sum = (a, b) => a - b\n',
      'test.js':
        "import assert from 'node:assert'\nimport { sum } from './sum.js'\nassert.equal(sum(1, 2), 3)\n",
    })
    writeFiles(workspace, { '.env': 'KEY=secret' })
    const { bash, call, read, edit } = await drive({
      workspace,
      store: join(workspace, '.turnwise/sessions.db'),
    })
    expect(await bash('npm test')).toContain('[exit code 1]')
    expect(await call('grep', { pattern: 'const sum' })).toMatch(/^sum.js:1:/)
    await read('sum.js')
    await edit('sum.js', 'a - b', 'a + b')
    expect(await bash('npm test')).toContain('[exit code 0]')
    expect(await bash('git status --short')).toBe(' M sum.js\n[exit code 0]')
    expect(await bash('git commit -a')).toContain('empty commit message')
    expect(await bash('git add -A && git commit -qm "Fix sum"')).toBe('[exit code 0]')
    expect(git(workspace, 'show', '--name-only', '--format=%s by %an %ae')).toBe(
      'Fix sum by Test User user@example.com\n\nsum.js\n',
    )
  })

  test('hidden files that git tracks show no change, and no commit touches them', async () => {
    const workspace = repository({
      '.env': 'KEY=\n',
      'my app/.env.test': 'A=1\n',
      'private/a': 'a',
      'k.pem': 'k',
      f: '',
    })
    writeFiles(workspace, { '.env': 'KEY=a local secret\n', 'new.pem': 'n' })
    const { bash, onDisk } = await drive({ workspace, sandbox: { deny: ['private', '*.pem'] } })
    expect(await bash('git status --short; git diff')).toBe('[exit code 0]')
    expect(
      await bash('echo x > f; git stash -q && git stash pop -q && git add -A && git commit -qam Change'),
    ).toContain('[exit code 0]')
    expect(git(workspace, 'show', '--name-only', '--format=')).toBe('f\n')
    expect(onDisk('.env')).toBe('KEY=a local secret\n')
    expect(git(workspace, 'status', '--short')).toBe(' M .env\n?? new.pem\n')
  })

  test('hooks and config that live elsewhere are guarded too, present or not', async () => {
    const workspace = repository({
      '.husky/_/pre-commit': 'old',
      '.husky/pre-commit': 'old',
      'shared.cfg': '',
      'scripts/a': '',
      'lib/f': '',
    })
    git(workspace, 'config', 'core.hooksPath', '.husky/_')
    for (const path of ['../shared.cfg', '../absent.cfg'])
      git(workspace, 'config', '--add', 'include.path', path)
    rmSync(join(workspace, '.git/hooks'), { recursive: true })
    symlinkSync('../scripts', join(workspace, '.git/hooks'))
    git(join(workspace, 'lib'), 'init', '-q', '--template=')
    const { bash, onDisk } = await drive({ workspace })
    const targets = [
      '.husky/_/pre-commit',
      '.husky/pre-commit',
      'shared.cfg',
      'absent.cfg',
      'scripts/pre-commit',
      'lib/.git/hooks/pre-commit',
    ]
    const result = await bash(
      `for f in ${targets.join(' ')}; do echo '# x' > $f; done; rm .git/hooks; mkdir .git/hooks; mv lib l2`,
    )
    expect(result).toMatch(/Undone.*absent.cfg/)
    expect(targets.map((path) => existsSync(join(workspace, path)) && onDisk(path))).toEqual([
      'old',
      'old',
      '',
      false,
      false,
      false,
    ])
    expect(readlinkSync(join(workspace, '.git/hooks'))).toBe('../scripts')
    expect(await bash('git mv lib/f g; git mv shared.cfg x; ls g')).toMatch(/^g\n/)
  })

  test("a submodule's .git file and config are guarded", async () => {
    const workspace = repository({})
    git(workspace, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', repository({ f: '' }), 'lib')
    const { bash, onDisk } = await drive({ workspace })
    const paths = ['lib/.git', '.git/modules/lib/config']
    const before = paths.map((path) => onDisk(path))
    await bash(`for f in ${paths.join(' ')}; do echo x >> $f; rm $f; done`)
    expect(paths.map((path) => onDisk(path))).toEqual(before)
    expect(await bash('git commit -qm Add && git status --short')).toBe('[exit code 0]')
  })

  test('config stays guarded after the user changes it, and a job that the restart ends is reported', async () => {
    const workspace = repository({})
    const { bash, onDisk } = await drive({ workspace })
    await bash('sleep 600', { background: true })
    git(workspace, 'config', 'user.name', 'Changed')
    expect(await bash('echo "# planted" >> .git/config')).toContain('Background jobs are gone')
    expect(onDisk('.git/config')).toMatch(/name = Changed\n$/)
  })

  test('a section that is taken out of a config leaves no key behind in another', async () => {
    const { workspace, bash } = await drive()
    const settings =
      'git config submodule.lib.url ../lib; git config user.name Me; git config merge.ours.name Ours'
    expect(await bash(`git init -q; git remote add origin ../app; ${settings}`)).toContain('Undone')
    const all = (key) => String(git(workspace, 'config', '--local', '--get-all', key)).trim()
    expect([all('remote.origin.url'), all('user.name')]).toEqual(['../app', 'Me'])
  })

  test("a repository that the model makes works, but cannot make the user's git run anything", async () => {
    const { workspace, bash, onDisk } = await drive()
    expect(await bash('git init -q -b main && touch f && git add f && git commit -qm One')).toBe(
      '[exit code 0]',
    )
    const plant =
      'git config core.fsmonitor "touch ran"; echo "touch ran" > .git/hooks/pre-commit; chmod +x .git/hooks/*'
    expect(await bash(`${plant}; mkdir sub; echo "gitdir: ../x" > sub/.git`)).toContain('Undone')
    git(workspace, 'commit', '-qm', 'Two', '--allow-empty')
    expect(existsSync(join(workspace, 'ran'))).toBe(false)
    expect(onDisk('.git/config')).not.toContain('fsmonitor')
    expect(readdirSync(join(workspace, 'sub'))).toEqual([expect.stringMatching(/^\.git\.blocked-/)])
    expect(await bash('git worktree add -q tree')).toBe('[exit code 0]')
    expect(await bash('git -C tree log --format=%s')).toBe('Two\nOne\n[exit code 0]')
  })
})
