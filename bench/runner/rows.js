// A row is one line of the report: { measure, figures: { name: number }, ratio, target: { atLeast | atMost } }.
import { PEERS } from '../subjects/names.js'

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

/** Turns `{ name: results }` into `{ name: median }`. */
export const medians = (results, read) =>
  Object.fromEntries(Object.entries(results).map(([name, runs]) => [name, median(runs.map(read))]))

/** How many times better than the best peer turnwise is. */
export function againstPeers(results, { measure, read, moreIsBetter = false, atLeast }) {
  const figures = medians(results, read)
  const ratios = PEERS.filter((peer) => peer in figures).map((peer) =>
    moreIsBetter ? figures.turnwise / figures[peer] : figures[peer] / figures.turnwise,
  )
  return {
    measure,
    figures,
    moreIsBetter,
    cutShort: Object.keys(results).filter((name) => results[name][0].cutShort),
    ratio: ratios.length > 0 ? Math.min(...ratios) : undefined,
    target: atLeast && { atLeast },
  }
}

/** The first figure as a multiple of the second. */
export function againstBaseline(measure, figures, target) {
  const [figure, baseline] = Object.values(figures)
  return { measure, figures, ratio: figure / baseline, target }
}

/** Whether a row meets its target, if it has both a ratio and a target. */
export function isMet({ ratio, target }) {
  if (ratio === undefined || !target) return undefined
  return ratio >= (target.atLeast ?? -Infinity) && ratio <= (target.atMost ?? Infinity)
}
