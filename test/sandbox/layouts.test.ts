import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { calls } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { served, turnwise } from '../cli/command.js'
import { drive } from '../tools/drive.js'
import { git, hasBubblewrap, repository, scratch, walled, writeFiles } from './setup.js'

function monorepo() {
  const top = repository({
    '.gitignore': '\ufeffnode_modules\r\n/made\r\npackages/*/dist/\r\n**/a/*.tmp\r\n*.log\r\n',
    'packages/.gitignore': '!kept.log\nb/src\n',
    'packages/a/src/a.js': 'a\n',
    'packages/a/.env.test': 'A=1\n',
    'packages/b/b.js': 'canary\n',
  })
  const workspace = join(top, 'packages/a')
  const made = ['node_modules/x/i.js', 'dist/o.js', 'src/dist/d.js', 'made', 'x.tmp', 'x.log', 'kept.log']
  writeFiles(workspace, Object.fromEntries(made.map((path) => [path, ''])))
  return { top, workspace }
}

describe.each(walled)('in %s', (backend) => {
  test("a search in a repository's subfolder heeds the ignore files above it", async () => {
    const { call } = await drive({ workspace: monorepo().workspace, sandbox: { backend } })
    expect(await call('glob', { pattern: '*' })).toBe('kept.log\nmade\nsrc/a.js\nsrc/dist/d.js')
  })

  test('a workspace behind a symlink answers to both its names', async () => {
    const root = scratch({ 'real/src/deep/a.js': 'old\n' })
    symlinkSync('real', join(root, 'link'))
    symlinkSync('src', join(root, 'real/lib'))
    const { bash, call, read, edit } = await drive({ workspace: join(root, 'link'), sandbox: { backend } })
    for (const name of ['link', 'real']) {
      expect(await read(`${root}/${name}/src/deep/a.js`)).toBe('1\told')
      expect(await bash(`cat ${root}/${name}/src/deep/a.js`)).toBe('old\n[exit code 0]')
      expect(await call('glob', { pattern: `${root}/${name}/src/*/*.js` })).toBe('src/deep/a.js')
    }
    expect(await call('glob', { pattern: 'deep/*.js', path: 'lib' })).toBe('src/deep/a.js')
    expect(await edit('src/deep/a.js', 'old', 'new')).toContain('Replaced')
  })

  test("wildcards in the workspace's own name are plain text in a glob", async () => {
    const workspace = join(
      scratch({ 'prøj 日本 [x]/a.js': '', 'prøj 日本 [x]/src/b.js': '' }),
      'prøj 日本 [x]',
    )
    const { call } = await drive({ workspace, sandbox: { backend } })
    expect(await call('glob', { pattern: `${workspace}/*.js` })).toBe('a.js')
  })
})

describe.skipIf(!hasBubblewrap)('a git folder outside the workspace', () => {
  test('in a subfolder nothing outside shows, and the model and the user are told the next step', async () => {
    const { top, workspace } = monorepo()
    const { model, flags } = await served([
      calls('bash', { command: 'cat ../b/b.js; git show HEAD:packages/b/b.js' }),
      'Done.',
    ])
    const { stderr } = await turnwise(['run', 'Go.', ...flags], { cwd: workspace })
    const result = model.turnRequests.at(-1).messages.at(-1).content
    expect(result).not.toContain('canary')
    for (const told of [result, stderr]) expect(told).toContain(`add ${top} to the sandbox's readable paths`)
  })

  test('in a subfolder git reads once the top folder is readable', async () => {
    const { top, workspace } = monorepo()
    const { bash } = await drive({ workspace, sandbox: { readable: [top] } })
    expect(await bash('echo b >> src/a.js; git status --short -uno')).toMatch(/^ M src\/a.js\n\[Git can read/)
    expect(await bash('git log --format=%s')).toBe('Start\n[exit code 0]')
    expect(await bash('git add -A')).toContain('not stage or commit')
  })

  test('in a linked worktree git reads, and the main working copy stays hidden', async () => {
    const main = repository({ f: 'old\n', '.env.test': 'A=1\n' })
    const workspace = join(scratch(), 'tree')
    git(main, 'worktree', 'add', '-q', workspace)
    writeFiles(main, { f: 'canary' })
    const { bash, read } = await drive({ workspace })
    expect(await bash('echo new > f; git status --short')).toMatch(/^ M f\n\[Git can read/)
    expect(await bash('git diff')).toContain('-old\n+new')
    expect(await bash('git commit -am Change')).toContain('not stage or commit')
    expect(await bash(`cat ${main}/f; touch ${main}/.git/x`)).toMatch(/No such file.*Read-only/s)
    expect(await read(`${main}/f`)).toContain('outside the workspace')
  })

  test("a .git file that names another worktree's folder grants nothing", async () => {
    const main = repository({ f: 'canary' })
    git(main, 'worktree', 'add', '-q', join(scratch(), 'tree'))
    const { bash } = await drive({ files: { '.git': `gitdir: ${main}/.git/worktrees/tree\n` } })
    expect(await bash('git show HEAD:f')).toContain('not a git repository')
  })

  test('a bare repository that has its worktrees in it stays hidden', async () => {
    const bare = scratch()
    git(bare, 'clone', '-q', '--bare', repository({ f: 'canary' }), '.')
    for (const name of ['one', 'two']) git(bare, 'worktree', 'add', '-q', name)
    const { bash } = await drive({ workspace: join(bare, 'one') })
    expect(await bash('cat ../two/f')).toContain('No such file')
  })
})

test.skipIf(!hasBubblewrap)('a command that meets a wall is told why', async () => {
  const { bash } = await drive({ workspace: repository({ '.env': '' }) })
  for (const command of ['rm .env', 'git remote add origin ../x', 'echo x > .git/hooks/x'])
    expect(await bash(command)).toContain('the sandbox keeps it from changing')
})
