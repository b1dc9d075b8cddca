import * as z from 'zod'
import { type Message, textOf } from '../conversation/messages.js'
import { defineTool } from './define-tool.js'

const MOST_HITS = 10
const MOST_TERMS = 16
const SNIPPET_CHARS = 600

interface Hit {
  message: Message
  /** The terms that it holds, by their place in the query. */
  terms: number[]
}

/** Searches the session's whole log, for what a summary left out. */
export const recall = defineTool({
  description:
    'Search every earlier message of this conversation, also those that were summarized or removed. Give a few distinctive words. Use it before you ask the user to repeat something.',
  input: z.object({ query: z.string().trim().min(1).max(500) }),
  replay: 'safe',
  async execute({ query }, { log, signal, outputLimit }) {
    const words = [...new Intl.Segmenter(undefined, { granularity: 'word' }).segment(query)].filter(
      (word) => word.isWordLike,
    )
    const terms = [
      ...new Set([query, ...words.map(({ segment }) => segment)].map((term) => term.toLowerCase())),
    ].slice(0, MOST_TERMS)
    // Hits with the same terms score alike, so the oldest and the newest of each kind are all that can be shown.
    const kinds = new Map<string, Hit[]>()
    const frequency = terms.map(() => 0)
    for await (const page of log.transcript()) {
      signal.throwIfAborted()
      for (const message of page) {
        const text = searchableText(message).toLowerCase()
        const found = terms.flatMap((term, index) => (text.includes(term) ? [index] : []))
        if (found.length === 0) continue
        for (const index of found) frequency[index] = (frequency[index] ?? 0) + 1
        const hits = kinds.get(found.join()) ?? []
        kinds.set(found.join(), [
          ...hits.toSpliced(MOST_HITS / 2, hits.length < MOST_HITS ? 0 : 1),
          { message, terms: found },
        ])
      }
    }
    const weight = (term: number) => 1 / Math.sqrt(frequency[term] ?? 1)
    const score = (hit: Hit) => hit.terms.reduce((sum, term) => sum + weight(term), 0)
    const best = [...kinds.values()]
      .flat()
      .sort((a, b) => score(b) - score(a))
      .slice(0, Math.max(1, Math.min(MOST_HITS, Math.floor(outputLimit.bytes / (2 * SNIPPET_CHARS)))))
    if (best.length === 0) return 'No earlier message has any of those words. Try others.'
    return best
      .map((hit) =>
        snippet(hit.message, terms[hit.terms.toSorted((a, b) => weight(b) - weight(a))[0] ?? 0] ?? ''),
      )
      .join('\n\n')
  },
})

/** Searches and their results would only find themselves. */
function searchableText(message: Message): string {
  if (message.role === 'tool') return message.name === 'recall' ? '' : textOf(message.content)
  const calls =
    message.role === 'assistant' ? (message.toolCalls ?? []).filter(({ name }) => name !== 'recall') : []
  return [textOf(message.content), ...calls.map((call) => `${call.name} ${call.arguments}`)].join('\n')
}

function snippet(message: Message, term: string): string {
  const text = searchableText(message)
  const start = Math.max(0, text.toLowerCase().indexOf(term) - SNIPPET_CHARS / 3)
  const end = start + SNIPPET_CHARS
  const source = message.role === 'tool' ? `result of ${message.name}` : message.role
  return `[${source}, record ${message.seq}] ${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`
}
