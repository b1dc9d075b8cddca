import { BOM, lineEndOf } from './text-encoding.js'

export interface Replacement {
  old_string: string
  new_string: string
  replace_all?: boolean
}

const CONTEXT_CHARACTERS = 2000

/** Where `part` is in `text`. Overlapping places count, since they too make an edit ambiguous. */
function placesOf(part: string, text: string, step: number, most: number): number[] {
  const places: number[] = []
  for (let at = text.indexOf(part); at >= 0 && places.length < most; at = text.indexOf(part, at + step))
    places.push(at)
  return places
}

function hintFor(wanted: string, text: string): string {
  if (/^ *\d+\t/.test(wanted)) return 'Leave out the line numbers that read_file adds.'
  const squeezed = (part: string) => part.replace(/\s+/g, '')
  if (wanted.trim() && squeezed(text).includes(squeezed(wanted)))
    return 'It is there with other spaces, tabs or line breaks: copy them exactly.'
  return 'Copy it exactly from what read_file shows.'
}

/** Replaces text, whatever its line ends. Nothing outside the matches changes. */
export function replaceText(text: string, edit: Replacement, path: string): { text: string; count: number } {
  const fileEnd = lineEndOf(text)
  const plain = (part: string) => part.replaceAll(fileEnd === '\r' ? '\r' : '\r\n', '\n')
  const [searched, wanted, replacement] = [plain(text), plain(edit.old_string), plain(edit.new_string)]
  if (wanted === replacement)
    throw new Error('old_string and new_string are the same, so nothing would change.')
  const places = edit.replace_all
    ? placesOf(wanted, searched, wanted.length, Number.POSITIVE_INFINITY)
    : placesOf(wanted, searched, 1, 100)
  if (places.length === 0)
    throw new Error(`old_string was not found in ${path}. ${hintFor(wanted, searched)}`)
  if (places.length > 1 && !edit.replace_all)
    throw new Error(
      `old_string matches ${places.length === 100 ? '100 or more' : places.length} places in ${path}. Add nearby lines so that it matches one, or set replace_all.`,
    )
  if (places.length * (replacement.length - wanted.length) > 2 ** 25)
    throw new Error(`That would make ${path} too large.`)

  let [inSearched, inText, copied] = [0, 0, 0]
  const toText = (place: number) => {
    for (; inSearched < place; inSearched++)
      inText += text[inText] === '\r' && text[inText + 1] === '\n' ? 2 : 1
    return inText
  }
  const mixed = searched.length < text.length && /(?<!\r)\n/.test(text)
  const pieces = places.map((place) => {
    const [start, end] = [toText(place), toText(place + wanted.length)]
    const nextEnd = mixed ? /\r?\n/.exec(text.slice(start, start + CONTEXT_CHARACTERS))?.[0] : undefined
    const before = text.slice(copied, start)
    copied = end
    return before + replacement.replaceAll('\n', nextEnd ?? fileEnd ?? '\n')
  })
  const changed = pieces.join('') + text.slice(copied)
  return {
    text: text.startsWith(BOM) && !changed.startsWith(BOM) ? BOM + changed : changed,
    count: places.length,
  }
}
