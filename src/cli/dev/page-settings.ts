/** What `turnwise dev` tells the page. All else comes through `turnwise/client`. */
export interface PageSettings {
  /** The model is a script. */
  isTour: boolean
  /** When the server started, in milliseconds since the epoch. */
  startedAt: number
}
