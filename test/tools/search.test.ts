import { describe, expect, test } from 'vitest'
import { scratch, walled } from '../sandbox/setup.js'
import { drive } from './drive.js'

const files = {
  '.gitignore': 'build/\n*.gen.ts\n',
  '.github/ci.yml': 'needle',
  '.git/description': 'needle',
  'top.ts': 'git push --force\r\na -> b\r\n',
  'src/a.ts': 'before\nNeedle\nafter\n',
  'src/a.gen.ts': 'needle',
  'src/deep/b.tsx': 'needle',
  'build/c.ts': 'needle',
}

describe.each([...walled, 'host'])('%s', (backend) => {
  test('glob matches names and folders, and leaves out what git ignores', async () => {
    const { workspace, call } = await drive({ files, sandbox: { backend } })
    const glob = async (pattern, path?) => (await call('glob', { pattern, path })).split('\n')
    expect(await glob('**/*')).toEqual([
      '.github/ci.yml',
      '.gitignore',
      'src/a.ts',
      'src/deep/b.tsx',
      'top.ts',
    ])
    expect(await glob('*.ts')).toEqual(['src/a.ts', 'top.ts'])
    expect(await glob('.github/*')).toEqual(['.github/ci.yml'])
    expect(await glob('src/deep/b.tsx')).toEqual(['src/deep/b.tsx'])
    expect(await glob('build/*')).toEqual(['No files match.'])
    expect(await glob('src/*')).toEqual(['src/a.ts'])
    expect(await glob('./src/**/*.{ts,tsx}')).toEqual(['src/a.ts', 'src/deep/b.tsx'])
    expect(await glob('{src/deep,.github}/*')).toEqual(['.github/ci.yml', 'src/deep/b.tsx'])
    expect(await glob('deep/?.tsx', 'src')).toEqual(['src/deep/b.tsx'])
    expect(await glob(`${workspace}/src/*.ts`)).toEqual(['src/a.ts'])
    expect(await glob('**/src/*.ts')).toEqual(['src/a.ts'])
    expect(await glob('**/src/**')).toEqual(['src/a.ts', 'src/deep/b.tsx'])
    expect(await glob('**/src/**/*.tsx')).toEqual(['src/deep/b.tsx'])
    expect(await glob('**/deep/*', 'src')).toEqual(['src/deep/b.tsx'])
    expect(await glob('**/src/*.ts', 'src')).toEqual(['src/a.ts'])
    expect(await glob('**/build/*.ts')).toEqual(['No files match.'])
    for (const pattern of ['!deep/**', '!src/deep/**'])
      expect(await glob(pattern, 'src')).toEqual(['src/a.ts'])
    expect(await glob('*.rs')).toEqual(['No files match.'])
    expect(await call('glob', { pattern: '*', path: 'absent' })).toContain('no such file')
    expect(await call('glob', { pattern: '*.{ts' })).toContain('with no }')
  })

  test('grep takes a flag as a pattern, and has case, context and glob options', async () => {
    const { call } = await drive({ files, sandbox: { backend } })
    const grep = (pattern, more = {}) => call('grep', { pattern, ...more })
    expect(await grep('--force$')).toBe('top.ts:1:git push --force')
    expect(await grep('->')).toBe('top.ts:2:a -> b')
    expect(await grep('needle')).toBe('.github/ci.yml:1:needle\nsrc/deep/b.tsx:1:needle')
    expect(await grep('needle', { glob: 'src/*.ts', ignore_case: true, context: 1 })).toBe(
      'src/a.ts-1-before\nsrc/a.ts:2:Needle\nsrc/a.ts-3-after',
    )
    expect(await grep('needle', { path: 'build/c.ts' })).toBe('build/c.ts:1:needle')
    expect(await grep('absent')).toBe('No matches.')
    expect(await grep('(')).toContain('unclosed group')
    for (const pattern of ['a\\nb', '(?<=a)b'])
      expect(await grep(pattern)).toMatch(/Use a simpler pattern, on one line.$/)
  })

  test('brackets in a glob are a set of letters, or else a part of a name', async () => {
    const names = ['app/[id]/page.tsx', 'app/[post-id]/page.tsx', 'app/[[...slug]].tsx']
    const { call } = await drive({
      files: Object.fromEntries([...names, 'a.c'].map((name) => [name, 'x'])),
      sandbox: { backend },
    })
    for (const pattern of names) expect(await call('glob', { pattern })).toBe(pattern)
    expect(await call('glob', { pattern: '*.[ch]' })).toBe('a.c')
    expect(await call('grep', { pattern: 'x', glob: '**/[id]/*' })).toBe('app/[id]/page.tsx:1:x')
  })
})

test.each([...walled, 'host'])('an ignore file above the workspace does not count in %s', async (backend) => {
  const root = scratch({
    '.gitignore': '*',
    'work/.gitignore': '/src/made',
    'work/src/made': '',
    'work/src/a': '',
  })
  const { call } = await drive({ workspace: `${root}/work`, sandbox: { backend } })
  expect(await call('glob', { pattern: '*' })).toBe('.gitignore\nsrc/a')
  expect(await call('glob', { pattern: '*', path: 'src' })).toBe('src/a')
})

test.each(walled)(
  'a glob with folders finds files in a readable folder, and no hidden one, in %s',
  async (backend) => {
    const outside = scratch({ 'a/dir/x': '', 'a/dir/.env': '', 'a/dir/k.pem': '', 'a/y': '' })
    const { call } = await drive({ sandbox: { backend, readable: [outside], deny: ['*.pem'] } })
    expect(await call('glob', { pattern: '**/dir/*', path: outside })).toBe(`${outside}/a/dir/x`)
  },
)

test('a search with too many results says how to get the rest', async () => {
  const { call } = await drive({ files: { f: 'match\n'.repeat(100_000) } })
  const result = await call('grep', { pattern: 'match' })
  expect(result.split('\n').length).toBeLessThanOrEqual(2000)
  expect(result).toMatch(/^f:1:match\n.*Narrow the pattern or the path to get them.]$/s)
})

test('a glob that would take for ever to match is stopped', async () => {
  const { call } = await drive({ files: { [`${'a'.repeat(200)}/b/f`]: '' } })
  expect(await call('glob', { pattern: `${'*a'.repeat(12)}*b/f` })).toContain('Use fewer wildcards')
})
