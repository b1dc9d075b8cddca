import fc from 'fast-check'
import { expect, test } from 'vitest'
import { chooseCut } from '../../src/compaction/cut.ts'
import { applyCompaction } from '../../src/conversation/apply-compaction.ts'
import { EMPTY_CONVERSATION } from '../../src/conversation/conversation.ts'
import { countRepeats } from '../../src/conversation/repeats.ts'
import { findHistoryFault } from '../../src/conversation/validity.ts'
import { toContent } from '../../src/tools/output.ts'

const check = (property) => fc.assert(property, { seed: 7, numRuns: 500 })
const size = fc.integer({ min: 1, max: 300 })

const conversations = fc
  .array(fc.tuple(size, fc.array(fc.array(size, { maxLength: 3 }), { maxLength: 4 })), { minLength: 1 })
  .map((turns) =>
    turns
      .flatMap(([request, steps], turn) => [
        { role: 'user', content: 'u'.repeat(request) },
        ...steps.flatMap((sizes, step) => {
          const results = sizes.map((length, call) => ({
            role: 'tool',
            callId: `${turn}.${step}.${call}`,
            content: 't'.repeat(length),
          }))
          return [
            { role: 'assistant', content: 'a', toolCalls: results.map(({ callId }) => ({ callId })) },
            ...results,
          ]
        }),
      ])
      .map((message, index) => ({ ...message, seq: index + 1 })),
  )

test('any cut leaves a valid history, with the latest request and the latest step, and drops something', () => {
  const count = (messages) => messages.reduce((sum, { content }) => sum + content.length, 0)
  check(
    fc.property(
      conversations,
      fc.integer({ min: 1, max: 5000 }),
      fc.constantFrom('turn', 'step'),
      (messages, room, cut) => {
        const chosen = chooseCut({ messages, room, count, reason: 'threshold' }, { cut })
        fc.pre(chosen !== undefined)
        const [summary, ...kept] = applyCompaction(
          { ...EMPTY_CONVERSATION, messages },
          { ...chosen, summary: 's' },
          0,
        ).messages
        expect(findHistoryFault([summary, ...kept])).toBeUndefined()
        expect(kept).toContain(messages.findLast(({ role }) => role === 'user'))
        expect(kept.at(-1)).toBe(messages.at(-1))
        expect(kept.length).toBeLessThan(messages.length)
      },
    ),
  )
})

test('a cycle of up to three steps is counted by its rounds, whatever came before it', () => {
  check(
    fc.property(
      fc.integer({ min: 1, max: 3 }),
      fc.integer({ min: 1, max: 6 }),
      fc.nat(5),
      (length, rounds, before) => {
        const lead = Array.from({ length: before }, (_, index) => `lead ${index}`)
        expect(countRepeats([...lead, ...Array(rounds).fill(['a', 'b', 'c'].slice(0, length)).flat()])).toBe(
          rounds,
        )
      },
    ),
  )
})

test('capped output is within its limits, starts as the output does, and splits no character', () => {
  const text = fc.string({
    unit: fc.constantFrom('a', '\n', '你', '😀'),
    minLength: 1,
    maxLength: 600,
    size: 'max',
  })
  check(
    fc.property(
      text,
      fc.integer({ min: 2, max: 100 }),
      fc.integer({ min: 200, max: 900 }),
      (output, lines, bytes) => {
        const capped = toContent(output, { lines, bytes })
        expect([
          Buffer.byteLength(capped) <= bytes,
          capped.split('\n').length <= lines,
          capped.isWellFormed(),
        ]).toEqual([true, true, true])
        expect(output.startsWith(capped.replace(/\n\[Output clipped.*$/, ''))).toBe(true)
      },
    ),
  )
})
