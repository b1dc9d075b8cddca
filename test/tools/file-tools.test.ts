import { execFileSync } from 'node:child_process'
import { chmodSync, readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { scratch, walled } from '../sandbox/setup.js'
import { drive } from './drive.js'

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
const latin1 = (text) => Buffer.from(text, 'latin1')

describe('a file as users save it', () => {
  const forms = {
    'CRLF line ends': (text) => text.replaceAll('\n', '\r\n'),
    'CR line ends': (text) => text.replaceAll('\n', '\r'),
    'a BOM': (text) => `\ufeff${text}`,
    'UTF-16': utf16,
    'big-endian UTF-16 with CRLF': (text) => utf16(text.replaceAll('\n', '\r\n')).swap16(),
    'Latin-1': latin1,
  }

  test.each(Object.entries(forms))(
    'with %s reads as text, and keeps its form in an edit and a write',
    async (_, form) => {
      const { read, edit, write, onDisk } = await drive({ files: { f: form('a\nb\ncafé\n') } })
      expect(await read('f')).toMatch(/^1\ta\n2\tb\n3\tcafé($|\n\[The file is not UTF-8)/)
      await edit('f', 'a\nb', 'x\ny')
      expect(onDisk('f', null)).toEqual(Buffer.from(form('x\ny\ncafé\n')))
      await write('f', 'thé\nnew\n')
      expect(onDisk('f', null)).toEqual(Buffer.from(form('thé\nnew\n')))
    },
  )

  test('with mixed line ends and no final newline changes only where it is told to', async () => {
    const { read, edit, write, onDisk } = await drive({ files: { f: '\ufeffa\r\nb\nc\r\nd' } })
    await read('f')
    await edit('f', 'a', 'x')
    await edit('f', 'b', 'b\nb2')
    expect(onDisk('f')).toBe('\ufeffx\r\nb\nb2\nc\r\nd')
    await write('f', 'x\nb\nb2\nc\ne')
    expect(onDisk('f')).toBe('\ufeffx\r\nb\nb2\nc\r\ne')
  })

  test('in an unknown encoding refuses a character that it may not hold', async () => {
    const { read, edit, onDisk } = await drive({ files: { f: latin1('café\n') } })
    await read('f')
    expect(await edit('f', 'caf', '你')).toContain('is not UTF-8')
    expect(onDisk('f', 'latin1')).toBe('café\n')
  })
})

describe('edit_file', () => {
  test('writes replacement patterns literally, and refuses empty, absent and ambiguous old text', async () => {
    const { read, edit, onDisk } = await drive({ files: { f: 'one\n\ttwo two\n' } })
    await read('f')
    expect(await edit('f', '', 'x')).toContain('old_string is empty')
    expect(await edit('f', 'three', 'x')).toContain('not found')
    expect(await edit('f', '  two two', 'x')).toContain('other spaces')
    expect(await edit('f', '1\tone', 'x')).toContain('line numbers')
    expect(await edit('f', 'two', 'x')).toContain('matches 2 places')
    await edit('f', 'one', "$& $$ $'")
    await edit('f', 'two', '$1', { replace_all: true })
    expect(onDisk('f')).toBe("$& $$ $'\n\t$1 $1\n")
  })

  test('lands two edits of one response in order, and changes only the content of a script', async () => {
    const { workspace, read, callAll, onDisk } = await drive({ files: { f: 'a\n' } })
    chmodSync(join(workspace, 'f'), 0o755)
    await read('f')
    await callAll([
      ['edit_file', { path: 'f', old_string: 'a', new_string: 'b' }],
      ['edit_file', { path: 'f', old_string: 'b', new_string: 'c' }],
    ])
    expect(onDisk('f')).toBe('c\n')
    expect(statSync(join(workspace, 'f')).mode & 0o777).toBe(0o755)
    expect(readdirSync(workspace)).toEqual(['f'])
  })
})

describe('read before write', () => {
  test('an existing file needs a read under any of its names, and a new one needs none', async () => {
    const { workspace, read, edit, write, onDisk } = await drive({ files: { f: 'old' } })
    expect(await write('f', 'new')).toContain('have not read it')
    expect(await edit('f', 'old', 'new')).toContain('have not read it')
    expect(onDisk('f')).toBe('old')
    await read(join(workspace, 'f'))
    await write('./f', 'new')
    await write('deep/er/g', 'one')
    await edit('deep/er/g', 'one', 'two')
    expect([onDisk('f'), onDisk('deep/er/g')]).toEqual(['new', 'two'])
  })

  test('a read is stale after new bytes with the old time, and not after a touch', async () => {
    const { workspace, read, edit, onDisk } = await drive({ files: { f: 'a' } })
    const path = join(workspace, 'f')
    await read('f')
    utimesSync(path, 5, 5)
    await edit('f', 'a', 'b')
    const { atime, mtime } = statSync(path)
    writeFileSync(path, 'c')
    utimesSync(path, atime, mtime)
    expect(await edit('f', 'c', 'd')).toContain('has changed since you read it')
    expect(onDisk('f')).toBe('c')
  })

  test('a read survives a restart', async () => {
    const place = { workspace: scratch({ f: 'a' }), store: join(scratch(), 'store.db') }
    const first = await drive(place)
    await first.read('f')
    await first.harness.close()
    const { edit, onDisk } = await drive(place)
    await edit('f', 'a', 'b')
    expect(onDisk('f')).toBe('b')
  })
})

describe('read_file', () => {
  test('pages by its own notices through every line, on a small window too', async () => {
    const lines = Array.from({ length: 1500 }, (_, at) => `line ${at} 你好`)
    const { read } = await drive({ files: { f: `${lines.join('\n')}\n` }, contextWindow: 32_000 })
    const seen = []
    for (let offset = 1; offset; ) {
      const page = await read('f', { offset })
      seen.push(...[...page.matchAll(/^\d+\t(.*)$/gm)].map((match) => match[1]))
      offset = Number(/offset=(\d+)/.exec(page)?.[1])
    }
    expect(seen).toEqual(lines)
    expect(await read('f', { offset: 3, limit: 1 })).toBe(
      '3\tline 2 你好\n[More lines follow. Use offset=4 to go on.]',
    )
    expect(await read('f', { offset: 1501 })).toContain('has 1500 lines')
  })

  test('clips a 5 MB line by size, as grep does, and can go on in it', async () => {
    const { read, call } = await drive({ files: { f: `${'x'.repeat(5e6)}END\nnext\n` } })
    const start = await read('f')
    expect(start.length).toBeLessThan(51_200)
    expect(start).toMatch(/Line 1 is clipped.*column=\d+/)
    expect(await read('f', { column: 5e6 })).toBe('1\txEND\n2\tnext')
    expect(await call('grep', { pattern: 'END' })).toMatch(/^f:1:x{500} .{5,60}$/)
  })

  test.each(walled)(
    'says at once what is wrong with a pipe, a folder, a binary and a missing file in %s',
    async (backend) => {
      const { workspace, read, write, call } = await drive({
        files: { 'd/bin': 'a\0b', empty: '' },
        sandbox: { backend },
      })
      execFileSync('mkfifo', [join(workspace, 'pipe')])
      for (const result of [
        await read('pipe'),
        await write('pipe', 'x'),
        await call('grep', { pattern: 'x', path: 'pipe' }),
      ])
        expect(result).toContain('not a regular file')
      expect(await read('d')).toContain('it is a folder')
      expect(await read('d/bin')).toContain('is binary')
      expect(await read('absent')).toContain('no such file')
      expect(await read('empty')).toBe('[The file is empty.]')
    },
  )

  test('shows an image to the model, and refuses one that is too large', async () => {
    const png = latin1('\x89PNG\r\n\x1a\n\0\0\0\rIHDR')
    const { read, model } = await drive({ files: { 'a.png': png, 'b.png': Buffer.concat([png], 4e6) } })
    await read('a.png')
    expect(JSON.stringify(model.requests.at(-1))).toContain(`data:image/png;base64,${png.toString('base64')}`)
    expect(await read('b.png')).toContain('over 3.75 MB')
  })
})
