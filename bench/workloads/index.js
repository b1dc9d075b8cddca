import { cold, long, many, reopen, step, stream } from './beside-peers.js'
import { cluster } from './cluster.js'
import { history } from './history.js'
import { http } from './http.js'
import { idle } from './idle.js'
import { shapes } from './shapes.js'
import { stall } from './stall.js'
import { tools } from './tools.js'

/** Each is `{ run(bench) }`, which resolves to rows. They run in this order. */
export const workloads = {
  step,
  long,
  many,
  stream,
  cold,
  reopen,
  stall,
  history,
  tools,
  http,
  idle,
  shapes,
  cluster,
}
