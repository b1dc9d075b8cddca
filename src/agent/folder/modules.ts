import { readFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { createJiti } from 'jiti'
import { entryAt } from '../../sandbox/paths.js'

export const CODE_EXTENSIONS = ['.ts', '.mts', '.js', '.mjs']

/** These come from the turnwise that is running, so an agent's folder needs no install of its own. */
const PROVIDED = [
  'zod',
  'turnwise',
  ...['machine', 'testing', 'server', 'client', 'cluster'].map((entry) => `turnwise/${entry}`),
]

/** Gives a function that runs a file and resolves to its default export. Its files share what they import. */
export function moduleLoader(): (path: string) => Promise<unknown> {
  const virtualModules = Object.defineProperties(
    {},
    Object.fromEntries(PROVIDED.map((name) => [name, { get: () => import(name), enumerable: true }])),
  )
  // jiti's own cache is in node_modules or the shared temporary folder, where others could plant code.
  const jiti = createJiti(import.meta.url, { virtualModules, fsCache: false, moduleCache: false })
  const cache: typeof jiti.cache = {}
  return async (filename) => {
    const exports =
      cache[filename]?.exports ??
      (await jiti.evalModule(await readFile(filename, 'utf8'), {
        filename,
        cache,
        async: true,
        forceTranspile: true,
      }))
    // What jiti hands out is a proxy, which makes up a default export.
    const value = Object.getOwnPropertyDescriptor(exports, 'default') && exports.default
    if (value === undefined) throw new Error('It has no default export. Add `export default`.')
    return value
  }
}

const RELATIVE_IMPORT =
  /(?<!\btype\s[^;'"]{0,500})\b(?:from|import|require)\s*\(?\s*['"`](\.\.?(?:\/[^'"`\n$]*)?)['"`]/g
const SCRIPT = /\.[cm]?[jt]sx?$/
const ENDINGS = ['', ...CODE_EXTENSIONS, '.cjs', '.cts', '.tsx', '.jsx', '.json']

/**
 * The files, and every path that their relative imports could lead to. Absent ones count, as a new
 * `helper.js` would be loaded in place of `helper.ts`. The source is read so that lazy imports count too.
 */
export async function withImports(files: string[]): Promise<string[]> {
  const paths = new Set(files)
  for (const path of paths) {
    if (!SCRIPT.test(path) || !entryAt(path)) continue
    for (const [, specifier = ''] of (await readFile(path, 'utf8').catch(() => '')).matchAll(
      RELATIVE_IMPORT,
    )) {
      const stem = resolve(dirname(path), specifier).replace(SCRIPT, '')
      const isFolder = entryAt(stem)?.isDirectory()
      for (const base of isFolder ? [stem, resolve(stem, 'index')] : [stem])
        for (const ending of ENDINGS) if (ending || !isFolder) paths.add(base + ending)
    }
  }
  return [...paths]
}
