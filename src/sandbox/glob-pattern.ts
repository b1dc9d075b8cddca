/** Text as a regular expression that matches only itself. */
export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')

/** A name as a glob that matches only itself. */
export const literalGlob = (text: string): string => text.replace(/[\\*?[\]{} ]/g, '\\$&')

const TOKEN = /\\.|(?<=^|[/{,])\*\*(?:\/|$)|\*+|\[[!^]?[^\]]+\]|./gs

/** A glob as a regular expression, in the syntax that JavaScript and Seatbelt share. */
export function globPattern(glob: string): string {
  let openBraces = 0
  const pattern = glob.replace(TOKEN, (token) => {
    if (token === '**/') return '([^/]+/)*'
    if (token === '?') return '[^/]'
    if (token === '**' && glob.endsWith('**')) return '([^/]+/)*[^/]+'
    if (token.startsWith('*')) return '[^/]*'
    if (token.length > 1) return token.startsWith('[') ? token.replace(/^\[!/, '[^') : literal(token.slice(1))
    if (token === '{') openBraces++
    if (openBraces === 0) return literal(token)
    if (token === '}') openBraces--
    return { '{': '(', ',': '|', '}': ')' }[token] ?? literal(token)
  })
  if (openBraces > 0) throw new Error(`The glob ${glob} has a { with no }. Close it, or write \\{.`)
  return pattern
}

/** Splits a glob into the leading folders that hold no wildcard, and the rest. */
export function splitGlob(glob: string): { base: string; rest: string } {
  const base = /^[^*?[{\\]*\//.exec(glob)?.[0] ?? ''
  return { base, rest: glob.slice(base.length) }
}

/** Globs that together match every name but `word`, the empty one included. `word` holds no wildcard. */
export const everythingBut = (word: string): string[] => [
  ...[...word].flatMap((letter, at) => [word.slice(0, at), `${word.slice(0, at)}[!${letter}]*`]),
  `${word}?*`,
]
