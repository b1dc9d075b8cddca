import fc from 'fast-check'
import { expect, test } from 'vitest'
import { frameHead, frameReader } from '../../src/sandbox/protocol.js'
import { page } from '../../src/tools/files/page.js'
import { replaceText } from '../../src/tools/files/replace.js'
import { decode, encode, encodingOf } from '../../src/tools/files/text-encoding.js'

const check = (...property) => fc.assert(fc.property(...property), { seed: 7, numRuns: 300 })
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 200, size: 'medium' })

test('any bytes come back from their text unchanged', () => {
  const start = fc.constantFrom([], [0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf, 0x41])
  check(start, fc.uint16Array(), (bom, units) => {
    const bytes = Buffer.concat([Buffer.from(bom), Buffer.from(units.buffer)])
    expect(encode(decode(bytes, encodingOf(bytes)), encodingOf(bytes))).toEqual(bytes)
  })
})

test('an edit changes nothing outside its match, whatever the line ends', () => {
  const text = textOf('a', 'é', '\r', '\n', '\r\n')
  check(text, text, (before, after) => {
    const edited = replaceText(`${before}<x\r\ny>${after}`, { old_string: '<x\ny>', new_string: '$&' }, 'f')
    expect(edited.text).toBe(`${before}$&${after}`)
  })
})

test('pages fit their room and together give the whole text, however it is cut into pieces', async () => {
  const property = fc.asyncProperty(
    textOf('a', '你', '😀', 'long'.repeat(9), '\n'),
    fc.integer({ min: 1, max: 50 }),
    async (body, size) => {
      const text = `${body}.\n`
      async function* pieces() {
        for (let at = 0; at < text.length; at += size) yield text.slice(at, at + size)
      }
      let whole = ''
      for (let next = ['', '1', '1']; next; ) {
        const request = { offset: Number(next[1]), column: Number(next[2] ?? 1), limit: 5 }
        const result = await page(pieces(), request, { lines: 9, bytes: 60 })
        const shown = result.replace(/\n\[.*$/, '')
        expect(Buffer.byteLength(shown)).toBeLessThanOrEqual(60)
        next = /offset=(\d+)(?: column=(\d+))?/.exec(result)
        whole += shown.replace(/^\d+\t/gm, '') + (next?.[2] ? '' : '\n')
      }
      expect(whole).toBe(text)
    },
  )
  await fc.assert(property, { seed: 7, numRuns: 200 })
})

test('frames survive any cutting of their stream', () => {
  check(
    fc.array(fc.tuple(fc.string({ unit: 'binary' }), fc.uint8Array())),
    fc.integer({ min: 1, max: 40 }),
    (sent, size) => {
      const stream = Buffer.concat(
        sent.flatMap(([command, data], id) => [frameHead(id, { op: 'exec', command }, data.length), data]),
      )
      const received = []
      const read = frameReader((_id, { command }, data) => received.push([command, new Uint8Array(data)]))
      for (let at = 0; at < stream.length; at += size) read(stream.subarray(at, at + size))
      expect(received).toEqual(sent)
    },
  )
})
