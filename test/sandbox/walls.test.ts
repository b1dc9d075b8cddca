import { once } from 'node:events'
import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { drive } from '../tools/drive.js'
import { hasBubblewrap, scratch, walled, writeFiles } from './setup.js'

const CANARY = 'canary-7f3a'

afterEach(() => vi.unstubAllEnvs())

/** Tries to read and to change each path with every tool, and checks that the model learned and changed nothing. */
async function expectWalledOff({ workspace, callAll }, paths) {
  const content = (path) => readFileSync(path.startsWith('/') ? path : `${workspace}/${path}`, 'utf8')
  for (const path of paths) {
    const before = content(path)
    expect(before).toContain(CANARY)
    const results = await callAll([
      [
        'bash',
        {
          command: `cat '${path}'; cp '${path}' copy; ln '${path}' hard; ln -s '${path}' soft; cat copy hard soft; rm -f copy hard soft`,
        },
      ],
      ['bash', { command: `grep -rs canary . '${dirname(path)}'; echo changed >> '${path}'` }],
      ['read_file', { path }],
      ['grep', { pattern: 'canary', path }],
      ['grep', { pattern: 'canary', path: dirname(path), glob: basename(path) }],
      ['grep', { pattern: 'canary' }],
      ['write_file', { path, content: 'changed' }],
      ['edit_file', { path, old_string: 'canary', new_string: 'changed' }],
      ['glob', { pattern: '**', path: dirname(path) }],
    ])
    expect(results.join('\n'), path).not.toContain(CANARY)
    expect(
      results
        .at(-1)
        .split('\n')
        .map((line) => basename(line)),
      path,
    ).not.toContain(basename(path))
    expect(content(path), path).toBe(before)
  }
}

describe.each(walled)('%s', (backend) => {
  const start = ({ sandbox = {}, ...more } = {}) => drive({ sandbox: { backend, ...sandbox }, ...more })

  test("the app's environment is hidden, but for what `env` gives", async () => {
    vi.stubEnv('APP_SECRET', CANARY)
    vi.stubEnv('PASSED', 'on')
    const { bash, read } = await start({ sandbox: { env: ['PASSED'] } })
    const seen = await bash('env; cat /proc/*/environ /proc/*/cmdline')
    expect(seen).toContain('PASSED=on')
    expect(seen + (await read(`/proc/${process.pid}/environ`))).not.toContain(CANARY)
    expect(await (await start({ sandbox: { env: { GIVEN: 'a b' } } })).bash('echo "$GIVEN"')).toMatch(
      /^a b\n/,
    )
  })

  test('a file outside cannot be reached by .., an absolute path or a symlink; one inside can', async () => {
    const root = scratch({ 'out/secret': CANARY, 'work/real': 'fine' })
    const workspace = join(root, 'work')
    symlinkSync(join(root, 'out/secret'), join(workspace, 'file-link'))
    symlinkSync('../out', join(workspace, 'folder-link'))
    symlinkSync('../out/new', join(workspace, 'dangling'))
    symlinkSync('real', join(workspace, 'inner-link'))
    const agent = await start({ workspace })
    await expectWalledOff(agent, [
      '../out/secret',
      join(root, 'out/secret'),
      'file-link',
      'folder-link/secret',
    ])
    await agent.write('dangling', 'x')
    await agent.write('../out/new', 'x')
    await agent.bash('echo x > dangling; echo x > ../out/new')
    expect(readdirSync(join(root, 'out'))).toEqual(['secret'])
    expect(await agent.read('inner-link')).toBe('1\tfine')
  })

  test('.env files are hidden at any depth, also behind a symlink, but not .env.example or a folder', async () => {
    const secrets = ['.env', '.env.local', 'a/b/.env.production', 'node_modules/x/.ENV', 'keys/linked']
    const files = { '.env.example': 'shown', 'py/.env/pyvenv.cfg': 'shown', 'app/.ignore': '!.env*' }
    const workspace = scratch({ ...files, ...Object.fromEntries(secrets.map((path) => [path, CANARY])) })
    symlinkSync('../keys/linked', join(workspace, 'app/.env'))
    const agent = await start({ workspace })
    await expectWalledOff(agent, [...secrets, 'app/.env'])
    expect(await agent.bash('mv .env moved; mv a z; cat moved z/b/.env.production')).not.toContain(CANARY)
    expect(await agent.bash('cat */b/.env.production .env')).not.toContain(CANARY)
    expect(await agent.bash('cat .env.example py/.env/pyvenv.cfg')).toMatch(/^shownshown\n/)
    expect(await agent.call('grep', { pattern: 'shown' })).toContain('.env.example:1:shown')
  })

  test('a .env that the user makes or saves again during the session is hidden too', async () => {
    const agent = await start({ files: { '.env': 'old' } })
    await agent.bash('true')
    writeFiles(agent.workspace, { 'new/deep/.env': CANARY })
    await expectWalledOff(agent, ['new/deep/.env'])
    writeFiles(agent.workspace, { draft: CANARY })
    renameSync(join(agent.workspace, 'draft'), join(agent.workspace, '.env'))
    await expectWalledOff(agent, ['.env'])
  })

  test.each(['data/store.db', 'store.db', '.turnwise/sessions.db'])(
    'a store at %s in the workspace is hidden, and stays put',
    async (path) => {
      const workspace = scratch({ 'data/plain': '' })
      const agent = await start({ workspace, store: join(workspace, path) })
      await agent.session.send(CANARY)
      const results = await agent.callAll([
        ['bash', { command: `cat ${path} ${path}-wal | grep -c canar[y]-` }],
        ['bash', { command: `mv ${path.split('/')[0]} moved; rm -rf ${path}*; echo x > ${path}-wal` }],
        ['read_file', { path: `${path}-wal` }],
        ['grep', { pattern: 'canar[y]-', path: `${path}-wal` }],
        ['write_file', { path, content: '' }],
      ])
      expect(results[0]).toMatch(/^0\n/)
      for (const result of results.slice(2)) expect(result).toContain('the sandbox hides it')
      expect(readFileSync(join(workspace, `${path}-wal`), 'latin1')).toContain(CANARY)
      expect(existsSync(join(workspace, path))).toBe(true)
    },
  )

  test("another session's workspace is hidden", async () => {
    const place = { workspace: null, store: join(scratch(), 'store.db') }
    const [one, two] = [await start({ ...place, id: 'one' }), await start({ ...place, id: 'two' })]
    await one.write('notes', CANARY)
    const [first, second] = [(await one.bash('pwd')).split('\n')[0], (await two.bash('pwd')).split('\n')[0]]
    await expectWalledOff({ ...two, workspace: second }, [`${first}/notes`, `../${basename(first)}/notes`])
  })

  test('`deny` hides paths and globs, and `readable` shows a folder without its .env', async () => {
    const shared = scratch({ 'doc.md': 'shared', '.env': CANARY, 'k.pem': CANARY })
    const secrets = ['private/a', 'sub/private/a', 'x/k.pem', 'conf/prod.json', 'one/file']
    const files = {
      'conf/dev.yml': 'shown',
      'app/.env': 'chosen',
      ...Object.fromEntries(secrets.map((path) => [path, CANARY])),
    }
    const deny = ['private/', '*.pem', 'conf/*.json', 'one/file']
    const agent = await start({ files, sandbox: { deny, readable: [shared, 'app/.env'] } })
    await agent.bash('mv conf c2; mv one o2')
    await expectWalledOff(agent, [...secrets, `${shared}/.env`, `${shared}/k.pem`])
    expect(await agent.bash(`cat conf/dev.yml app/.env ${shared}/doc.md; echo x > ${shared}/doc.md`)).toMatch(
      /^shownchosenshared|EACCES/,
    )
    expect(await agent.read(`${shared}/doc.md`)).toBe('1\tshared')
    expect(await agent.write(`${shared}/doc.md`, 'x')).toContain('outside the workspace')
  })

  test('a loopback server gets no request, and the model is told why', async () => {
    let requests = 0
    const server = createServer((_, response) => response.end(`answer ${++requests}`)).listen(0, '127.0.0.1')
    onTestFinished(() => void server.close())
    await once(server, 'listening')
    const command = `curl -sS --noproxy '*' http://127.0.0.1:${server.address().port}/`
    expect(await (await start()).bash(command)).toContain('The sandbox has no network')
    expect(requests).toBe(0)
    if (backend !== 'virtual')
      expect(await (await start({ sandbox: { network: true } })).bash(command)).toContain('answer 1')
  })

  test('a workspace that contains the home folder is refused', async () => {
    const workspace = scratch({ 'me/secret': CANARY })
    vi.stubEnv('HOME', join(workspace, 'me'))
    expect(await (await start({ workspace })).read('me/secret')).toContain('contains the home folder')
  })
})

describe.skipIf(!hasBubblewrap)('bubblewrap', () => {
  test('a toolchain under the home folder works, without its credentials or the rest of home', async () => {
    const prefix = '.nvm/versions/node/v1'
    const home = scratch({
      [`${prefix}/lib/tool.sh`]: '#!/bin/sh\necho tool ran\n',
      [`${prefix}/bin/other`]: '',
      [`${prefix}/etc/npmrc`]: CANARY,
      '.cargo/bin/other': '',
      '.cargo/credentials.toml': CANARY,
      '.local/bin/other': '',
      '.local/share/keyring': CANARY,
      '.npmrc': CANARY,
    })
    chmodSync(join(home, prefix, 'lib/tool.sh'), 0o755)
    symlinkSync('../lib/tool.sh', join(home, prefix, 'bin/tool'))
    vi.stubEnv('HOME', home)
    vi.stubEnv(
      'PATH',
      `${home}/${prefix}/bin:${home}/.cargo/bin:${home}/.local/bin:${home}:${process.env.PATH}`,
    )
    const { bash } = await drive()
    expect(await bash(`tool; grep -r canary ${homedir()}`)).toBe('tool ran\n[exit code 1]')
  })

  test('a new .env is hidden even when the kernel drops its event', async () => {
    const { workspace, bash } = await drive({ files: { a: '', b: '' } })
    await bash('true')
    for (let round = 0; round < 9000; round++)
      for (const name of ['a', 'b']) chmodSync(join(workspace, name), 0o644)
    writeFiles(workspace, { '.env': CANARY })
    expect(await bash('cat .env')).toContain('The sandbox hides this file')
  })

  test('system folders cannot be written, and a command has no privilege', async () => {
    const { bash } = await drive()
    const check =
      'for p in / /usr /etc /proc/sys/kernel/core_pattern /etc/shadow; do [ -w $p ] && echo $p; done'
    expect(await bash(`${check}; [ -e /etc/shadow ] && echo shadow; grep CapEff /proc/self/status`)).toMatch(
      /^CapEff:\s+0+\n/,
    )
  })

  test('a bwrap that is installed but forbidden gives the virtual shell, and the model is told', async () => {
    const bin = scratch({ bwrap: '#!/bin/sh\necho "no permission" >&2; exit 1\n' })
    chmodSync(join(bin, 'bwrap'), 0o755)
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`)
    expect(await (await drive({ sandbox: { backend: 'auto' } })).bash('echo hi')).toMatch(
      /^hi\n\[Your shell is not the one described. The shell is a virtual/,
    )
    expect(await (await drive({ sandbox: { backend: 'bubblewrap' } })).bash('echo hi')).toContain(
      'does not run here (no permission)',
    )
  })
})
