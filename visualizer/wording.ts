const numbers = new Intl.NumberFormat('en')

export const number = (value: number): string => numbers.format(value)

export const count = (value: number, noun: string): string =>
  `${number(value)} ${noun}${value === 1 ? '' : 's'}`

export function duration(ms: number): string {
  if (ms < 100) return `${Math.round(ms)} ms`
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min`
  return ms < 172_800_000 ? `${Math.floor(ms / 3_600_000)} h` : `${Math.floor(ms / 86_400_000)} days`
}

const times = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' })
const dates = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: 'numeric',
})

/** The time of day, with the date unless that is today. */
export const clock = (at: number): string =>
  (new Date(at).toDateString() === new Date().toDateString() ? times : dates).format(at)

/** Invisible characters and those that reorder text are spelled out, so a person approves what will really run. */
export const exactJson = (value: unknown): string =>
  JSON.stringify(value, undefined, 2).replace(
    /\p{Cf}/gu,
    (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`,
  )
