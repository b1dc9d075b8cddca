export const LANES = {
  Turn: { top: 0, height: 16 },
  Model: { top: 21, height: 16 },
  Tools: { top: 41, height: 16 },
  Waits: { top: 77, height: 16 },
  Summaries: { top: 97, height: 16 },
  Tokens: { top: 122, height: 76 },
}

export const HEIGHT = LANES.Tokens.top + LANES.Tokens.height

/** The part of the timeline that is in view: the records from `first` to `last`. */
export interface Viewport {
  width: number
  first: number
  last: number
  /** With no `seq`, where that which is still running ends. */
  xOf(seq: number | undefined): number
}
