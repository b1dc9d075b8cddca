import { cold, long, many, reopen, step, stream } from './beside-peers.js'

/** Each is `{ run(bench) }`, which resolves to rows. They run in this order. */
export const workloads = {
  step,
  long,
  many,
  stream,
  cold,
  reopen,
}
