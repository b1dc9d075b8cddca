import { attempt } from '../attempt.js'
import { globPattern } from '../glob-pattern.js'

/** What is left of an anchored pattern's parts below `folders`. A `**` can leave several. */
function partsBelow(parts: string[], folders: string[]): string[][] {
  const [part, ...rest] = parts
  const [folder, ...deeper] = folders
  if (part === undefined) return []
  if (folder === undefined) return [parts]
  if (part === '**') return [...partsBelow(parts, deeper), ...partsBelow(rest, folders)]
  return attempt(() => new RegExp(`^${globPattern(part)}$`).test(folder)) ? partsBelow(rest, deeper) : []
}

/** The rules of a `.gitignore`, rewritten for a file that lies `folders` further down. */
export function rebaseIgnoreRules(text: string, folders: string[]): string[] {
  return text.split(/^\ufeff|\r?\n/).flatMap((line) => {
    const [, negation, pattern, onlyFolders] = /^(!?)([^#].*?)(\/?) *$/.exec(line) ?? []
    if (!pattern) return []
    if (!pattern.includes('/')) return [line]
    const left = partsBelow(pattern.replace(/^\//, '').split('/'), folders)
    return left.map((parts) => `${negation}/${parts.join('/')}${onlyFolders}`)
  })
}
