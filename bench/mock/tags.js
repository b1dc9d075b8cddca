// A tag in a message names its session and says how many steps are left. The mock reads the last one
// in a request, so it never parses a history.
const EDGE = '@@'

export const tag = (session, stepsLeft, call = 0) => `${EDGE}${session}:${stepsLeft}:${call}${EDGE}`

export function lastTag(body) {
  const end = body.lastIndexOf(EDGE)
  const start = body.lastIndexOf(EDGE, end - EDGE.length) + EDGE.length
  const [session, stepsLeft] = body.toString('latin1', start, end).split(':')
  return { session, stepsLeft: Number(stepsLeft) }
}

export function countTags(body) {
  let edges = 0
  for (let at = body.indexOf(EDGE); at >= 0; at = body.indexOf(EDGE, at + EDGE.length)) edges++
  return edges / 2
}
