import { readFile } from 'node:fs/promises'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, join, resolve } from 'node:path'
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

const IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`]([^'"`\s$]+)['"`]/g
const TYPE_IMPORT = /^\s*(?:import|export) type\s[^'"]*['"].*$/gm
const SCRIPT = /\.[cm]?[jt]sx?$/
const ENDINGS = ['', ...CODE_EXTENSIONS, '.cjs', '.cts', '.tsx', '.jsx', '.json']

/** The files, and every path that their imports could lead to. The source is read so that lazy imports count too. */
export async function withImports(files: string[]): Promise<string[]> {
  const paths = new Set(files)
  for (const path of paths) {
    if (!SCRIPT.test(path) || !entryAt(path)) continue
    const source = await readFile(path, 'utf8').catch(() => '')
    for (const [, specifier = ''] of source.replace(TYPE_IMPORT, '').matchAll(IMPORT))
      for (const place of placesOf(specifier, dirname(path))) paths.add(place)
  }
  return [...paths]
}

/** Absent paths count, as a new `helper.js` would be loaded in place of `helper.ts`. */
function placesOf(specifier: string, folder: string): string[] {
  if (isBuiltin(specifier) || PROVIDED.includes(specifier)) return []
  if (!/^[./]/.test(specifier)) return createRequire(join(folder, 'file')).resolve.paths(specifier) ?? []
  const stem = resolve(folder, specifier).replace(SCRIPT, '')
  const withEndings = (base: string) => ENDINGS.map((ending) => base + ending)
  return entryAt(stem)?.isDirectory()
    ? [...withEndings(stem).slice(1), ...withEndings(join(stem, 'index'))]
    : withEndings(stem)
}
