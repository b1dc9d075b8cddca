import { createHash } from 'node:crypto'

/** Choices that follow from the seed's parts. Where a kill lands still depends on the machine's timing. */
export function seeded(...seed) {
  let draws = 0
  const fraction = () => createHash('sha1').update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32
  const below = (limit) => Math.floor(fraction() * limit)
  return { below, chance: (odds) => fraction() < odds, pick: (choices) => choices[below(choices.length)] }
}
