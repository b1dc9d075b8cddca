const wellFormed = (_key: string, value: unknown) =>
  typeof value === 'string' ? value.toWellFormed() : value

/** JSON with no lone surrogate, which providers reject. */
export function wireJson(value: unknown): string {
  const json = JSON.stringify(value)
  return json.includes('\\ud') ? JSON.stringify(value, wellFormed) : json
}

/** A call's arguments are JSON inside JSON, so they can hold a lone surrogate as an escape. */
export const wireArguments = (json: string): string =>
  /\\ud[89a-f]/i.test(json) ? wireJson(JSON.parse(json)) : json

export function parseOrText(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}
