// What every subject is set up with.
export const INSTRUCTIONS = 'You are a benchmark.'
/** Large enough that nothing compacts. */
export const WINDOW = 100_000_000
export const STEP_LIMIT = 100_000

/** Tools that take `{ tag }`. The model calls the first, whose result ends with that tag. */
export function toolsFor({ tools, word, resultBytes }) {
  const line = `${word.repeat(15)}\n`
  const filler = line.repeat(Math.ceil(resultBytes / Buffer.byteLength(line)))
  return Array.from({ length: tools }, (_, index) => ({
    name: index === 0 ? 'work' : `other_${index}`,
    description: 'Does one piece of the work, and gives its result as text. Pass the tag of the piece.',
    run: async ({ tag }) => filler + tag,
  }))
}

export const TAG_SCHEMA = { type: 'object', properties: { tag: { type: 'string' } }, required: ['tag'] }

export const dataUrl = (image) => `data:image/png;base64,${image}`
