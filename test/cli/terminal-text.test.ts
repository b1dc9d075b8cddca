import { execFileSync } from 'node:child_process'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ReplyLines } from '../../src/cli/chat/reply-lines.js'
import { shellWord, terminalJson, terminalLine, terminalText } from '../../src/cli/terminal-text.js'

const unit = fc.constantFrom(...'\x1b\x07\x9b\x7f\r\n\t\u202e[]0;2Jm a😀\'"\\$`')
const hostile = fc.string({ unit, maxLength: 40 })
const holds = (property) => fc.assert(property, { seed: 1, numRuns: 300 })

test('no control character gets through, however the text is split', () => {
  holds(
    fc.property(fc.array(hostile), (pieces) => {
      expect(pieces.map(terminalText).join('').replaceAll('\r\n', '')).not.toMatch(/[^\P{Cc}\t\n]/u)
      expect(terminalLine(pieces.join(''), 20)).toMatch(/^[^\p{Cc}\u202e]{0,20}$/u)
    }),
  )
})

test('JSON for a terminal keeps its value', () => {
  holds(
    fc.property(hostile, (text) => {
      expect(terminalJson(text)).not.toMatch(/[\p{Cc}\u202e]/u)
      expect(JSON.parse(terminalJson(text))).toBe(text)
    }),
  )
})

test('a quoted word means the same to bash', () => {
  const words = fc.sample(fc.string({ unit: unit.filter((mark) => mark < '\x80') }), {
    seed: 1,
    numRuns: 300,
  })
  const printed = execFileSync('bash', ['-c', `printf '%s\\0' ${words.map(shellWord).join(' ')}`], {
    encoding: 'utf8',
  })
  expect(printed.split('\0').slice(0, -1)).toEqual(words)
})

test('wrapping a reply changes only its white space', () => {
  holds(
    fc.property(fc.array(fc.string({ unit: fc.constantFrom(...'aaab😀 \n`') })), (deltas) => {
      const reply = new ReplyLines(() => 3)
      const shown = deltas.map((delta) => reply.add(delta)).join('') + reply.end()
      expect(shown.replace(/\s/g, '')).toBe(deltas.join('').replace(/\s/g, ''))
      expect(shown.isWellFormed()).toBe(true)
    }),
  )
})
