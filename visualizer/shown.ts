import type { History } from './history/history.js'
import type { Moment } from './history/moments.js'

/** What the page is showing. */
export interface Shown {
  history: History
  moment: Moment
  /** It follows the session, and has not been taken back in time. */
  isLive: boolean
}

/** Shows the moment after a record. The latest one, or any later, means live. */
export type Seek = (seq: number) => void
