import { decodeHTML } from 'entities/decode'

/** Whatever starts to match goes on to the end if need be, so no input makes this backtrack. */
const MARKUP =
  /<!--.*?(?:-->|$)|<(script|style|template)(?=[\s>]).*?(?:<\/\1\s*>|$)|<[/!?]?([a-z][a-z\d]*)[^>]*(?:>|$)/gis
const BLOCK = /^(p|div|br|li|dt|dd|tr|h\d|pre|title|section|article|blockquote)$/i

/** All the text of some HTML, in time that grows with its length alone. */
export function plainText(html: string): string {
  let text = ''
  let at = 0
  for (const { 0: markup, 2: tag = '', index } of html.matchAll(MARKUP)) {
    text += html.slice(at, index) + (BLOCK.test(tag) ? '\n' : /^t[dh]$/i.test(tag) ? ' ' : '')
    at = index + markup.length
  }
  return decodeHTML(text + html.slice(at))
    .replace(/\s{2,}/g, (space) => (space.includes('\n') ? space.slice(space.lastIndexOf('\n')) : ' '))
    .trim()
}
