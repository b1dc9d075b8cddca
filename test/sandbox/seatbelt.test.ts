import { expect, test } from 'vitest'
import { seatbeltProfile } from '../../src/sandbox/seatbelt.js'

const walls = {
  workspace: '/Users/me/all/my "app" (1)',
  temp: '/private/var/t',
  readable: ['/usr', '/Users/me/.nvm/bin'],
  readOnly: ['/Users/me/all/my "app" (1)/agent/tools'],
  hidden: ['/Users/me/all', '/Users/me/all/my "app" (1)/data/store.db'],
  denied: [{ folder: '/Users/me/all/my "app" (1)', glob: '**/*.pem' }],
  revealed: [],
}

function parse(profile) {
  const stack = [[]]
  for (const [token] of profile.matchAll(/"(\\.|[^"\\])*"|[()]|[^\s()]+/g)) {
    if (token === '(') stack.push([])
    else if (token === ')') stack.at(-2).push(stack.pop())
    else stack.at(-1).push(token.startsWith('"') ? JSON.parse(token) : token)
  }
  expect(stack).toHaveLength(1)
  return stack[0]
}

function matches([kind, ...rest], path) {
  if (kind === 'require-all') return rest.every((filter) => matches(filter, path))
  if (kind === 'require-not') return !matches(rest[0], path)
  if (kind === 'regex') return new RegExp(rest[0]).test(path)
  return path === rest[0] || (kind === 'subpath' && path.startsWith(`${rest[0]}/`))
}

/** The profile as Seatbelt is meant to read it: the last rule that matches holds. */
function allows(operation, path) {
  const covers = (name) => name === 'default' || operation.startsWith(name.replace('*', ''))
  const applies = ([, ...rest]) => {
    const filters = rest.filter(Array.isArray)
    const named = rest.some((word) => typeof word === 'string' && covers(word))
    return named && (filters.length === 0 || filters.some((filter) => matches(filter, path)))
  }
  return parse(seatbeltProfile(walls, false)).findLast(applies)[0] === 'allow'
}

test.each([
  ['src/a.ts', true, true],
  ['.env.example', true, true],
  ['.git/index', true, true],
  ['.git/refs/heads/config', true, true],
  ['agent/tools/a.ts', true, false],
  ['.git', true, false],
  ['sub/.GIT', true, false],
  ['.git/config', true, false],
  ['.git/commondir', true, false],
  ['.git/modules/a/hooks/pre-commit', true, false],
  ['a/b/.env', false, false],
  ['.ENV.local', false, false],
  ['.turnwise/sessions.db', false, false],
  ['data/store.db', false, false],
  ['a/k.pem', false, false],
  ['/usr/bin/git', true, false],
  ['/private/var/t/x', true, true],
  ['/Users/me/all/other/notes', false, false],
  ['/Users/me/.ssh/key', false, false],
])('the profile on %s: read %s, write %s', (name, read, write) => {
  const path = name.startsWith('/') ? name : `${walls.workspace}/${name}`
  expect([allows('file-read-data', path), allows('file-write-data', path)]).toEqual([read, write])
})

test('a folder that holds a guarded path cannot be renamed', () => {
  expect(
    ['data', 'agent', 'src'].map((name) => allows('file-write-unlink', `${walls.workspace}/${name}`)),
  ).toEqual([false, false, true])
})

test('the network is named only when it is allowed', () => {
  expect(seatbeltProfile(walls, false)).not.toContain('network')
  expect(seatbeltProfile(walls, true)).toContain('(allow network-outbound (remote ip)')
})
